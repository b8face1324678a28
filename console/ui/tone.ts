/** The colours that styles/theme.css gives to `data-tone`. */
export type Tone = "neutral" | "accent" | "green" | "amber" | "red" | "blue" | "violet";
