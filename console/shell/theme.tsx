import { SunMoon } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "../ui/button.js";

const KEY = "archmax.theme";

export function restoreTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? "system";
}

/** Switches between the system's scheme and its opposite. */
function switchTheme(): void {
  const [system, opposite] = matchMedia("(prefers-color-scheme: dark)").matches ? ["dark", "light"] : ["light", "dark"];
  if ((localStorage.getItem(KEY) ?? system) === system) localStorage.setItem(KEY, opposite);
  else localStorage.removeItem(KEY);
  restoreTheme();
}

export function ThemeSwitch(): ReactNode {
  return <Button variant="quiet" icon={SunMoon} aria-label="Switch between light and dark" onClick={switchTheme} />;
}
