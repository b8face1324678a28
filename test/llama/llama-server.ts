import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { modelFile } from "./model-file.js";

export type LlamaServer = Awaited<ReturnType<typeof startLlamaServer>>;

/** A real llama-server on loopback, with one of the chat templates in `templates/`. */
export async function startLlamaServer(template: "alternating" | "one-call") {
  const program = process.env.LLAMA_SERVER || "llama-server";
  const folder = mkdtempSync(join(tmpdir(), "archmax-llama-"));
  writeFileSync(join(folder, "ok.gguf"), modelFile());
  const port = await freePort();
  const options = {
    "--model": join(folder, "ok.gguf"),
    "--chat-template-file": fileURLToPath(new URL(`templates/${template}.jinja`, import.meta.url)),
    "--host": "127.0.0.1",
    "--port": String(port),
    "--ctx-size": "65536",
    "--parallel": "1",
    "--threads": "1",
  };
  // Only a verbose server puts the grammar in its answers.
  const flags = ["--jinja", "--offline", "--no-webui", "--verbose"];
  const child = spawn(program, [...Object.entries(options).flat(), ...flags], { stdio: ["ignore", "ignore", "pipe"] });
  let log = "";
  const grammarErrors: string[] = [];
  createInterface(child.stderr).on("line", (line) => {
    log = `${log}\n${line}`.slice(-4000);
    if (/error parsing grammar|failed to parse grammar/.test(line)) grammarErrors.push(line);
  });
  const closed = new Promise((resolve) => child.on("close", resolve)).then(() => rmSync(folder, { recursive: true }));
  await once(child, "spawn").catch((cause) => {
    throw new Error(`Cannot run '${program}'. Put llama-server on PATH, or set LLAMA_SERVER to it.`, { cause });
  });

  const baseUrl = `http://127.0.0.1:${port}/v1`;
  while (!(await fetch(`${baseUrl}/health`).catch(() => undefined))?.ok) {
    if (child.exitCode !== null || child.signalCode !== null) throw new Error(`llama-server did not start:\n${log}`);
    await sleep(50);
  }
  return {
    baseUrl,
    /** The server goes on without a grammar that it cannot compile, and says so only in its log. */
    grammarErrors,
    env: { ARCHMAX_API_BASE_URL: baseUrl, ARCHMAX_MODEL: "ok" },
    async close() {
      child.kill("SIGKILL");
      await closed;
    },
  };
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
