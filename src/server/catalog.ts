// The workflows being served, kept in step with their files.
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../base/errors.js";
import type { Schedule } from "../engine/port.js";
import type { Runtime } from "../sdk/runtime.js";
import type { Workflow } from "../sdk/workflow.js";
import { type Diagnostic, formatDiagnostic, isError, stopsLoad } from "../spec/diagnostics.js";
import type { Definition } from "../spec/machine.js";
import { namesIn } from "../workspace/folders.js";
import { HttpError, invalidWorkflow } from "./http-error.js";

export interface CatalogEntry {
  slug: string;
  /** The last good version, if there has been one. */
  workflow?: Workflow;
  /** Of the files as they stand. */
  diagnostics: Diagnostic[];
}

/** By a workflow's slug, or by one of the two names below, which no folder can have. */
type Fingerprints = Map<string, string>;

const SKILLS = "/skills";
const PERSONA = "/AGENTS.md";
const UNWATCHED: ReadonlySet<string> = new Set(["node_modules", "tests"]);
const WATCHED_DEPTH = 8;

export class Catalog {
  readonly #runtime: Runtime;
  readonly #report: (message: string) => void;
  #entries = new Map<string, CatalogEntry>();
  #fingerprints: Fingerprints = new Map();
  /** The workflows that an edit has touched, until they have been read. */
  readonly #stale = new Set<string>();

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

  /** Reads again what an edit may have changed, and says whether there was one. */
  async refresh(): Promise<boolean> {
    const before = this.#fingerprints;
    const now = await fingerprintsOf(this.#runtime.options.rootDir);
    const changed = new Set([...before.keys(), ...now.keys()].filter((name) => before.get(name) !== now.get(name)));
    if (changed.size === 0) return false;
    this.#fingerprints = now;

    const slugs = this.#runtime.workflows();
    const hasOthers = slugs.join() !== [...this.#entries.keys()].join();
    for (const slug of slugs) {
      if (changed.has(SKILLS) || hasOthers || dependsOn(this.#entries.get(slug), changed)) this.#stale.add(slug);
    }
    const read = new Map<string, Diagnostic[]>();
    // At the start too, since the workspace may have been edited while no server ran.
    await this.#runtime
      .reload({ only: [...this.#stale], onRead: (slug, diagnostics) => read.set(slug, diagnostics) })
      .catch((error) => this.#report(`The edit was not picked up. ${messageOf(error)}`));

    const entries = new Map<string, CatalogEntry>();
    for (const slug of slugs) {
      const [diagnostics, known] = [read.get(slug), this.#entries.get(slug)];
      const entry = diagnostics ? await this.#load(slug, diagnostics) : known;
      if (entry) entries.set(slug, entry);
      if (diagnostics) this.#stale.delete(slug);
    }
    this.#entries = entries;
    return true;
  }

  async #load(slug: string, diagnostics: Diagnostic[]): Promise<CatalogEntry> {
    const workflow = diagnostics.some(stopsLoad) ? this.find(slug) : await this.#runtime.workflow(slug);
    const errors = errorLines(diagnostics);
    if (errors !== "" && errors !== errorLines(this.#entries.get(slug)?.diagnostics ?? [])) {
      this.#report(
        `Workflow '${slug}' has errors, so ${workflow ? "its last good version stays" : "it cannot run"}.${errors}`,
      );
    }
    return { slug, workflow, diagnostics };
  }
}

/** Whether a workflow, or one that it calls, is among `changed`. What one with errors calls is not known. */
function dependsOn(entry: CatalogEntry | undefined, changed: ReadonlySet<string>): boolean {
  const calls = ({ machine, children }: Definition): boolean =>
    changed.has(machine.slug) || [...children.values()].some(calls);
  return !entry?.workflow || entry.diagnostics.some(isError) || calls(entry.workflow.definition);
}

function errorLines(diagnostics: readonly Diagnostic[]): string {
  return diagnostics
    .filter(stopsLoad)
    .map((diagnostic) => `\n  ${formatDiagnostic(diagnostic)}`)
    .join("");
}

async function fingerprintsOf(rootDir: string): Promise<Fingerprints> {
  const folder = join(rootDir, "workflows");
  const shared = [SKILLS, PERSONA].map(async (name) => [name, await fingerprintOf(join(rootDir, name), 0)] as const);
  const own = namesIn(folder).map(async (slug) => [slug, await fingerprintOf(join(folder, slug), 1)] as const);
  return new Map(await Promise.all([...shared, ...own]));
}

/** Compared, not watched: `fs.watch` misses edits on network and container mounts, and a swapped symbolic link. */
async function fingerprintOf(path: string, depth: number): Promise<string> {
  const stats = await stat(path).catch(() => undefined);
  if (!stats?.isDirectory()) return stats ? `${path} ${stats.ino} ${stats.size} ${stats.ctimeMs}` : "";
  const names = depth < WATCHED_DEPTH ? await readdir(path).catch(() => []) : [];
  // At the top a name is a slug, whatever it looks like.
  const watched = names.filter((name) => !name.startsWith(".") && (depth === 0 || !UNWATCHED.has(name))).sort();
  return (await Promise.all(watched.map((name) => fingerprintOf(join(path, name), depth + 1)))).join();
}
