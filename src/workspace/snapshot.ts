// A definition's stored form: the sources of a workflow, and of every workflow below it.
import { createHash } from "node:crypto";
import type { Definition } from "../spec/machine.js";
import type { WorkflowDocument } from "../spec/schema.js";
import { toMachine } from "../spec/to-machine.js";

export interface Sources {
  document: WorkflowDocument;
  prose?: string;
  scripts: [path: string, source: string][];
}

/** Part of the store's format: what one version wrote, every later one must read. */
interface Snapshot {
  root: string;
  workflows: [slug: string, sources: Sources][];
}

/** `workflows` must hold each one that `slug` can call, at any depth. */
export function defineFrom(slug: string, workflows: ReadonlyMap<string, Sources>): Definition {
  const defined = new Map<string, Definition>();

  function define(root: string): Definition {
    const known = defined.get(root);
    if (known) return known;
    const { document, prose, scripts } = sourcesOf(root);
    const machine = toMachine(root, document);
    let snapshot: Definition["snapshot"] | undefined;
    const children = new Map<string, Definition>();
    const definition: Definition = {
      machine,
      prose,
      scripts: new Map(scripts),
      children,
      get snapshot() {
        snapshot ??= snapshotOf(definition);
        return snapshot;
      },
    };
    defined.set(root, definition);
    for (const child of machine.delegates) children.set(child, define(child));
    return definition;
  }

  function sourcesOf(name: string): Sources {
    const sources = workflows.get(name);
    if (!sources) throw new Error(`The definition of '${slug}' lacks the workflow '${name}'`);
    return sources;
  }

  function snapshotOf(definition: Definition): Definition["snapshot"] {
    const all = new Set([definition]);
    for (const { children } of all) for (const child of children.values()) all.add(child);
    const snapshot: Snapshot = {
      root: definition.machine.slug,
      workflows: Array.from(all, ({ machine }) => [machine.slug, withoutMetadata(sourcesOf(machine.slug))]),
    };
    const bytes = Buffer.from(JSON.stringify(snapshot));
    return { bytes, hash: createHash("sha256").update(bytes).digest("hex") };
  }

  return define(slug);
}

export function restoreDefinition(bytes: Uint8Array): Definition {
  const { root, workflows }: Snapshot = JSON.parse(Buffer.from(bytes).toString());
  return defineFrom(root, new Map(workflows));
}

function withoutMetadata({ document, ...rest }: Sources): Sources {
  const states = Object.entries(document.states).map(([slug, state]) => [slug, { ...state, metadata: undefined }]);
  return { ...rest, document: { ...document, metadata: undefined, states: Object.fromEntries(states) } };
}
