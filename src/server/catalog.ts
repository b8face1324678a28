// The workflows being served, kept in step with their files.
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { ArchmaxError, messageOf } from "../base/errors.js";
import type { Schedule } from "../engine/port.js";
import type { Runtime } from "../sdk/runtime.js";
import type { Workflow } from "../sdk/workflow.js";
import { type Diagnostic, formatDiagnostic, stopsLoad } from "../spec/diagnostics.js";
import { HttpError, invalidWorkflow } from "./http-error.js";

export interface CatalogEntry {
  slug: string;
  /** The last good version, if there has been one. */
  workflow?: Workflow;
  /** Of the files as they stand. */
  diagnostics: Diagnostic[];
}

const WATCHED = ["workflows", "skills", "AGENTS.md"];
const UNWATCHED: ReadonlySet<string> = new Set(["node_modules", "tests"]);
const WATCHED_DEPTH = 8;

export class Catalog {
  readonly #runtime: Runtime;
  readonly #report: (message: string) => void;
  #entries = new Map<string, CatalogEntry>();
  #fingerprint: string | undefined;

  constructor(runtime: Runtime, report: (message: string) => void) {
    this.#runtime = runtime;
    this.#report = report;
  }

  entries(): CatalogEntry[] {
    return [...this.#entries.values()];
  }

  /** Those that can be run. */
  workflows(): Workflow[] {
    return this.entries().flatMap(({ workflow }) => workflow ?? []);
  }

  find(slug: string): Workflow | undefined {
    return this.#entries.get(slug)?.workflow;
  }

  entry(slug: string): CatalogEntry {
    const entry = this.#entries.get(slug);
    if (entry) return entry;
    throw new HttpError("not-found", `There is no workflow '${slug}'. GET /v1/workflows lists them.`);
  }

  workflow(slug: string): Workflow {
    const { workflow } = this.entry(slug);
    if (workflow) return workflow;
    throw invalidWorkflow(slug);
  }

  schedules(): Schedule[] {
    return this.workflows()
      .filter(({ machine }) => !machine.disabled)
      .flatMap(({ slug, machine }) =>
        [...machine.triggers.values()].flatMap(({ id, schedule, timezone = "UTC" }) =>
          schedule === undefined ? [] : [{ workflow: slug, trigger: id, cron: schedule, timezone }],
        ),
      );
  }

  /** Reads the workspace again if a file has changed, and says whether one had. */
  async refresh(): Promise<boolean> {
    const { rootDir } = this.#runtime.options;
    const fingerprint = (await Promise.all(WATCHED.map((name) => fingerprintOf(join(rootDir, name))))).join();
    if (fingerprint === this.#fingerprint) return false;
    // At the start too, since the workspace may have been edited while no server ran.
    await this.#runtime.reload().catch((error) => this.#report(`The edit was not picked up. ${messageOf(error)}`));
    this.#fingerprint = fingerprint;

    const entries = new Map<string, CatalogEntry>();
    for (const slug of this.#runtime.workflows()) entries.set(slug, await this.#load(slug));
    this.#entries = entries;
    return true;
  }

  async #load(slug: string): Promise<CatalogEntry> {
    const diagnostics = await this.#runtime.validate(slug);
    const workflow = await this.#runtime.workflow(slug).catch((error) => {
      if (error instanceof ArchmaxError) return undefined;
      throw error;
    });
    const errors = errorLines(diagnostics);
    if (errors !== "" && errors !== errorLines(this.#entries.get(slug)?.diagnostics ?? [])) {
      this.#report(
        `Workflow '${slug}' has errors, so ${workflow ? "its last good version stays" : "it cannot run"}.${errors}`,
      );
    }
    return { slug, workflow, diagnostics };
  }
}

function errorLines(diagnostics: readonly Diagnostic[]): string {
  return diagnostics
    .filter(stopsLoad)
    .map((diagnostic) => `\n  ${formatDiagnostic(diagnostic)}`)
    .join("");
}

/** Compared, not watched: `fs.watch` misses edits on network and container mounts, and a swapped symbolic link. */
async function fingerprintOf(path: string, depth = 0): Promise<string> {
  const stats = await stat(path).catch(() => undefined);
  if (!stats?.isDirectory()) return stats ? `${path} ${stats.ino} ${stats.size} ${stats.ctimeMs}` : "";
  const names = depth < WATCHED_DEPTH ? await readdir(path).catch(() => []) : [];
  // At the top a name is a slug, whatever it looks like.
  const watched = names.filter((name) => !name.startsWith(".") && (depth === 0 || !UNWATCHED.has(name))).sort();
  return (await Promise.all(watched.map((name) => fingerprintOf(join(path, name), depth + 1)))).join();
}
