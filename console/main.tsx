import { createRoot } from "react-dom/client";
import { watchForTokens } from "./api/token.js";
import { App } from "./shell/app.js";
import { restoreTheme } from "./shell/theme.js";

restoreTheme();
watchForTokens();
createRoot(document.getElementById("root") as HTMLElement).render(<App />);
