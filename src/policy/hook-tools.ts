// A hook may call any tool, so a proof could allow none ahead of a gate. It reads the hook's source instead, and
// denials make that sound: a hook is refused each guaranteed tool that its source does not name.
import type { Definition, Hook, ToolEntry } from "../spec/machine.js";

const COMPUTED_NAME = /\btools\s*(\?\.)?\[(?!\s*(["'])[\w-]+\2\s*\])/;

export function withheldFrom({ machine, scripts }: Definition, hook: Hook): ToolEntry[] {
  if (machine.guarantees.length === 0) return [];
  const mayName = namesIn(scripts.get(hook.script) ?? "");
  return machine.guarantees.flatMap(({ tool }, index) =>
    tool === undefined || mayName(tool) ? [] : { tool, field: `guarantees.${index}` },
  );
}

/** Whether a source that uses `tools` spells a tool's name, in any letter case, or picks one by a computed name. */
export function namesIn(source: string): (tool: string) => boolean {
  if (!/\btools\b/.test(source)) return () => false;
  if (COMPUTED_NAME.test(source)) return () => true;
  const words = new Set(source.match(/[\w-]+/g)?.map(letters));
  return (tool) => words.has(letters(tool)) || (tool.includes(".") && source.includes(tool));
}

function letters(text: string): string {
  return text.toLowerCase().replace(/[_.-]/g, "");
}
