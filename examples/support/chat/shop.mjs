// The shop's own site. It serves the chat page, and gives whoever is signed in a user token. It relays no message.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

/** A real shop takes this from its own login. */
const CUSTOMER = "studio@example.com";

/** A handler for `http.createServer`. `callerToken` is the shop's secret, and never reaches the browser. */
export async function shopSite({ archmaxUrl, callerToken }) {
  const page = readFileSync(new URL("index.html", import.meta.url));
  const entryPoints = [fileURLToPath(new URL("chat.jsx", import.meta.url))];
  const bundle = await build({
    entryPoints,
    bundle: true,
    minify: true,
    format: "esm",
    jsx: "automatic",
    write: false,
  });

  async function chatToken() {
    const response = await fetch(`${archmaxUrl}/v1/user-tokens`, {
      method: "POST",
      headers: { authorization: `Bearer ${callerToken}` },
      body: JSON.stringify({ workflow: "help", name: CUSTOMER, variables: { customer: CUSTOMER } }),
    });
    if (!response.ok) throw new Error(await response.text());
    return JSON.stringify({ ...(await response.json()), api: `${archmaxUrl}/v1/chat/help` });
  }

  return async ({ method, url }, response) => {
    const send = (type, body) => response.writeHead(200, { "content-type": type }).end(body);
    try {
      if (url === "/") send("text/html", page);
      else if (url === "/chat.js") send("text/javascript", bundle.outputFiles[0].contents);
      else if (url === "/chat-token" && method === "POST") send("application/json", await chatToken());
      else response.writeHead(404).end();
    } catch (error) {
      console.error(`No user token could be made. ${error.message}`);
      response.writeHead(502).end();
    }
  };
}
