import { join } from "node:path";
import * as z from "zod/mini";
import { type Diagnostic, fileError } from "../spec/diagnostics.js";
import { SLUG, SLUG_RULE } from "../spec/schema.js";
import { readYaml } from "../spec/yaml-file.js";
import { lookalikeOf, namesIn, readAuthored } from "./folders.js";

export interface Skills {
  skills: Map<string, { description: string }>;
  /** Why each of the other folders is no skill. A workflow that enables one cannot be loaded. */
  broken: Map<string, Diagnostic[]>;
}

const FRONT_MATTER = /^(\s*)---[ \t]*(\n.*?)\n---[ \t]*(?:\n|$)/s;

const frontMatterSchema = z.looseObject({ name: z.string(), description: z.string().check(z.trim(), z.minLength(1)) });

export function hasFrontMatter(text: string): boolean {
  return FRONT_MATTER.test(text);
}

export function loadSkills(rootDir: string): Skills {
  const found: Skills = { skills: new Map(), broken: new Map() };
  for (const slug of namesIn(join(rootDir, "skills"))) {
    if (namesIn(join(rootDir, "skills", slug)).length === 0) continue;
    const skill = readSkill(rootDir, slug);
    if (Array.isArray(skill)) found.broken.set(slug, skill);
    else found.skills.set(slug, skill);
  }
  return found;
}

function readSkill(rootDir: string, slug: string): { description: string } | Diagnostic[] {
  const file = `skills/${slug}/SKILL.md`;
  if (!SLUG.test(slug)) return [fileError(file, `A skill's folder is named in ${SLUG_RULE}. Rename '${slug}'.`)];
  const text = readAuthored(rootDir, file);
  if (typeof text === "object") return [text];
  if (text === undefined) {
    const lookalike = lookalikeOf(join(rootDir, "skills", slug), "SKILL.md");
    return [fileError(file, `The skill has no SKILL.md. ${lookalike ? `Rename ${lookalike}.` : "Add one."}`)];
  }
  const [, blankLines, frontMatter] = FRONT_MATTER.exec(text) ?? [];
  if (frontMatter === undefined) {
    return [fileError(file, "This file must start with its name and description, between two '---' lines.")];
  }
  const yaml = readYaml(`${blankLines}${frontMatter}`, file);
  const skill = yaml.parse(frontMatterSchema);
  if (skill?.name === slug) return { description: skill.description };
  if (skill) yaml.report("error", ["name"], `A skill's name must be that of its folder. Write '${slug}'.`);
  return yaml.diagnostics;
}
