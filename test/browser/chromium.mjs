import { chromium } from "playwright-core";

/** Debian's Chromium, or the one that CHROMIUM_PATH names. */
export function launchChromium() {
  return chromium.launch({ executablePath: process.env.CHROMIUM_PATH ?? "/usr/bin/chromium" });
}
