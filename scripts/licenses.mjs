import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

/** Writes the licence of each package that esbuild took code from, as those licences ask. */
export function writeLicenses(file, metafiles) {
  const inputs = metafiles.flatMap(({ inputs }) => Object.keys(inputs).map((input) => input.replace(/^[\w-]+:/, "")));
  const folders = new Set(
    inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(resolve(input))?.[0] ?? []),
  );
  const notices = [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const texts = readdirSync(folder).filter((entry) => /^licen[cs]e/i.test(entry));
    return [`${name} ${version} (${license})`, ...texts.map((text) => readFileSync(join(folder, text), "utf8"))].join(
      "\n\n",
    );
  });
  writeFileSync(file, notices.join(`\n${"-".repeat(80)}\n\n`));
}
