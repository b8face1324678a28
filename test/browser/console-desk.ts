// The claims workspace behind a real `archmax serve`, and people who use its console in Chromium.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, vi } from "vitest";
import { archmax, CLI, cleanEnv, writeFiles } from "../support/workspace.js";
import { launchChromium } from "./chromium.mjs";

const PATIENCE_MS = 20_000;
const ROLES = { dana: "approver", lee: "approver", sam: "approver", shop: "caller", audit: "viewer" };
/** While the workspace has a file of one of these names, its model or its `pay` tool behaves so. */
const CONDITIONS = ["model-stalls", "model-fails", "bank-fails"] as const;

type Person = keyof typeof ROLES | "admin";
type Desk = Awaited<ReturnType<typeof startDesk>>;

interface DeskOptions {
  args?: string[];
  env?: Record<string, string>;
}

export const APPROVE = "Approve Pay it with the next salary.";
export const PHONE = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };

export let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser.close());

/** A server for one test. */
export async function openDesk(files: Record<string, unknown> = {}, options?: DeskOptions) {
  const desk = await startDesk(files, options);
  onTestFinished(desk.close);
  return desk;
}

/** A server for all of a file's tests. Each finds the inbox empty, and the model and the tools well. */
export function sharedDesk(files: Record<string, unknown> = {}, options?: DeskOptions) {
  const desk = {} as Desk;
  beforeAll(async () => Object.assign(desk, await startDesk(files, options)).close);
  afterEach(async () => {
    desk.mend();
    const { sessions } = await desk.get("admin", "sessions?status=awaiting_decision&limit=200");
    for (const { sessionId } of sessions) await desk.post("admin", `sessions/${encodeURIComponent(sessionId)}/cancel`);
  });
  return desk;
}

async function serve(root: string, port: string, { args = [], env }: DeskOptions) {
  const child = spawn(process.execPath, [CLI, "serve", "--port", port, ...args], {
    cwd: root,
    env: { ...cleanEnv, ...env },
  });
  const server = { child, ended: once(child, "close"), stdout: "", stderr: "" };
  child.stdout.on("data", (text) => (server.stdout += text));
  child.stderr.on("data", (text) => (server.stderr += text));
  const failed = server.ended.then(() => Promise.reject(new Error(`The server ended: ${server.stderr}`)));
  await Promise.race([failed, once(child.stdout, "data")]);
  return server;
}

async function startDesk(files: Record<string, unknown>, options: DeskOptions = {}) {
  const root = mkdtempSync(join(tmpdir(), "archmax-test-"));
  cpSync(new URL("claims", import.meta.url), root, { recursive: true });
  writeFiles(root, files);
  let server = await serve(root, "0", options);
  const link = await vi.waitUntil(() => /http:\S+#token=\w+(?=\s)/.exec(server.stdout)?.[0], PATIENCE_MS);
  const { origin, port, hash } = new URL(link);
  const tokens = new Map([["admin", hash.slice("#token=".length)]]);

  async function tokenOf(name: Person) {
    if (name !== "admin" && !tokens.has(name)) {
      const made = await archmax(root, ["token", "create", name, "--role", ROLES[name], "--json"], options.env);
      tokens.set(name, made.json().token);
    }
    return tokens.get(name) ?? "";
  }

  async function ask(name: Person, path: string, request: RequestInit = {}) {
    const headers = { authorization: `Bearer ${await tokenOf(name)}`, "content-type": "application/json" };
    const response = await fetch(`${origin}/v1/${path}`, { ...request, headers: { ...headers, ...request.headers } });
    return { status: response.status, body: await response.json() };
  }

  const post = (name: Person, path: string, body?: object, headers?: Record<string, string>) =>
    ask(name, path, { method: "POST", body: JSON.stringify(body), headers });

  /** Fires a workflow's `manual` trigger, and gives the outcome. */
  async function start(workflow: string, sessionId: string, firing: object = {}) {
    const { status, body } = await post("admin", `workflows/${workflow}/triggers/manual`, { sessionId, ...firing });
    expect(status, JSON.stringify(body)).toBe(200);
    return body;
  }

  async function kill() {
    server.child.kill("SIGKILL");
    await server.ended;
  }

  return {
    root,
    origin,
    tokenOf,
    post,
    get: async (name: Person, path: string) => (await ask(name, path)).body,
    start,
    newPage: (context?: BrowserContextOptions) => newPage(origin, context),
    async signIn(name: Person, route?: string, context?: BrowserContextOptions) {
      const page = await newPage(origin, context);
      await page.goto(`${origin}/#token=${await tokenOf(name)}`);
      await page.getByRole("navigation", { name: "Sections" }).waitFor();
      if (route) await visit(page, route);
      return page;
    },
    /** Starts a claim, and resolves when it waits for a decision. */
    async claim(
      sessionId: string,
      { message = "Taxi to the airport.", attachment = { name: "receipt.txt", content: "Taxi: 42" } as object } = {},
    ) {
      const variables = { employee: "kim@example.com", amount: 42 };
      const outcome = await start("claim", sessionId, { message, variables, files: { attachment } });
      expect(outcome).toMatchObject({ kind: "parked" });
    },
    arrange: (condition: (typeof CONDITIONS)[number]) => writeFiles(root, { [condition]: "" }),
    mend() {
      for (const condition of CONDITIONS) rmSync(join(root, condition), { force: true });
    },
    kill,
    async restart() {
      server = await serve(root, port, options);
    },
    async close() {
      await kill();
      rmSync(root, { recursive: true, force: true });
    },
  };
}

/** A page that fails its test if it throws, breaks the content security policy, or asks another origin for anything. */
export async function newPage(origin: string, options: BrowserContextOptions = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(`${origin}/`) || faults.push(request.url()));
  onTestFinished(async ({ task }) => {
    if (task.result?.state === "fail") console.error(await page.locator("body").innerText());
    await context.close();
    expect(faults).toEqual([]);
  });
  return page;
}

/** A PDF as Chromium prints it, with a heading on each page. */
export async function pdfOf(...headings: string[]) {
  const page = await browser.newPage();
  await page.setContent(headings.map((heading) => `<h1 style="break-before: page">${heading}</h1>`).join(""));
  return page.pdf().finally(() => page.close());
}

export function visit(page: Page, route: string) {
  return page.goto(new URL(`#/${route}`, page.url()).href);
}

/** Waits until the page shows the text. */
export function shows(page: Page | Locator, text: string | RegExp) {
  return page.getByText(text).filter({ visible: true }).first().waitFor();
}

export function button(page: Page | Locator, name: string | RegExp) {
  return page.getByRole("button", { name, exact: true });
}

export function link(page: Page | Locator, name: string | RegExp) {
  return page.getByRole("link", { name, exact: true });
}

export function tab(page: Page, name: string) {
  return page.getByRole("tab", { name });
}

/** What a screen reader says after a field's label. */
export function descriptionOf(field: Locator) {
  return field.evaluate((input) => document.getElementById(input.getAttribute("aria-describedby")).textContent);
}

/** Whether the middle of it is on the screen, with nothing over it. */
export function isInView(target: Locator) {
  return target.evaluate((element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });
}
