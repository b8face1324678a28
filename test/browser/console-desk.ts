// The claims workspace behind a real `archmax serve`, and people who use its console in Chromium.
import { once } from "node:events";
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, vi } from "vitest";
import { archmax, workspace, writeFiles } from "../support/workspace.js";
import { launchChromium } from "./chromium.mjs";

const PATIENCE_MS = 20_000;
const ROLES = { dana: "approver", lee: "approver", sam: "approver", shop: "caller" };

export const APPROVE = "Approve Pay it with the next salary.";
export const PHONE = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };

export let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser.close());

async function serve(root: string, port: string) {
  const server = archmax(root, ["serve", "--port", port]);
  const ended = server.then(({ stderr }) => Promise.reject(new Error(`The server ended: ${stderr}`)));
  await Promise.race([ended, once(server.child.stdout, "data")]);
  return { server };
}

export async function openDesk(files: Record<string, unknown> = {}) {
  const root = workspace();
  cpSync(new URL("claims", import.meta.url), root, { recursive: true });
  writeFiles(root, files);
  let { server } = await serve(root, "0");
  const link = await vi.waitUntil(() => /http:\S+#token=\w+(?=\s)/.exec(server.output.stdout)?.[0], PATIENCE_MS);
  const { origin, port, hash } = new URL(link);
  const tokens = new Map([["admin", hash.slice("#token=".length)]]);

  type Person = keyof typeof ROLES | "admin";

  async function tokenOf(name: Person) {
    if (name !== "admin" && !tokens.has(name)) {
      tokens.set(name, (await archmax(root, ["token", "create", name, "--role", ROLES[name], "--json"])).json().token);
    }
    return tokens.get(name) ?? "";
  }

  async function post(name: Person, path: string, body: object) {
    const headers = { authorization: `Bearer ${await tokenOf(name)}`, "content-type": "application/json" };
    const response = await fetch(`${origin}/v1/${path}`, { method: "POST", headers, body: JSON.stringify(body) });
    return { status: response.status, body: await response.json() };
  }

  /** A page that fails its test if it throws, breaks the content security policy, or asks another origin for anything. */
  async function newPage(options: BrowserContextOptions = {}) {
    const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, ...options });
    context.setDefaultTimeout(PATIENCE_MS);
    const page = await context.newPage();
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(`${origin}/`) || faults.push(request.url()));
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    return page;
  }

  return {
    root,
    origin,
    tokenOf,
    post,
    newPage,
    async signIn(name: Person, route?: string, options?: BrowserContextOptions) {
      const page = await newPage(options);
      await page.goto(name === "admin" ? link : `${origin}/#token=${await tokenOf(name)}`);
      await page.getByRole("navigation", { name: "Sections" }).waitFor();
      if (route) await page.goto(`${origin}/#/${route}`);
      return page;
    },
    /** Starts a claim, and resolves when it waits for a decision. */
    async claim(
      sessionId: string,
      { message = "Taxi to the airport.", attachment = { name: "receipt.txt", content: "Taxi: 42" } as object } = {},
    ) {
      const variables = { employee: "kim@example.com", amount: 42 };
      const { body } = await post("admin", "workflows/claim/triggers/manual", {
        sessionId,
        message,
        variables,
        files: { attachment },
      });
      expect(body).toMatchObject({ kind: "parked" });
    },
    holdModel: () => writeFiles(root, { hold: "" }),
    releaseModel: () => rmSync(join(root, "hold")),
    async kill() {
      server.child.kill("SIGKILL");
      await server;
    },
    async restart() {
      ({ server } = await serve(root, port));
    },
  };
}

/** Waits until the page shows the text. */
export function shows(page: Page, text: string | RegExp) {
  return page.getByText(text).filter({ visible: true }).first().waitFor();
}

export function button(page: Page, name: string | RegExp) {
  return page.getByRole("button", { name, exact: true });
}

/** The serious and critical findings of axe on the page as it stands. */
export async function accessibilityProblems(page: Page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>("axe.run()");
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`));
}
