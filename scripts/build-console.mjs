import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

/** pdf.js loads these by their addresses: its worker, and its decoder of JPEG 2000 scans. */
const PDF_FILES = ["legacy/build/pdf.worker.min.mjs", "wasm/openjpeg_nowasm_fallback.js", "wasm/LICENSE_OPENJPEG"];

/** Bundles console/ and its libraries into dist/console/, since a browser cannot import from node_modules. */
export async function buildConsole() {
  const { metafile } = await build({
    entryPoints: [
      { in: "console/main.tsx", out: "console" },
      { in: "console/styles/index.css", out: "console" },
      "console/index.html",
      "console/icon.svg",
    ],
    outdir: "dist/console",
    loader: { ".html": "copy", ".svg": "copy", ".woff2": "file" },
    assetNames: "[name]",
    bundle: true,
    splitting: true,
    minify: true,
    sourcemap: true,
    format: "esm",
    target: ["chrome123", "firefox120", "safari17.5"],
    legalComments: "none",
    metafile: true,
    logLevel: "warning",
  });
  for (const file of PDF_FILES) cpSync(`node_modules/pdfjs-dist/${file}`, `dist/console/pdf/${basename(file)}`);
  const folders = Object.keys(metafile.inputs).flatMap(
    (file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? [],
  );
  const notices = [...new Set(folders)].sort().map(licenseOf);
  writeFileSync("dist/console/THIRD-PARTY-LICENSES.txt", notices.join(`\n${"-".repeat(80)}\n\n`));
}

function licenseOf(folder) {
  const read = (file) => readFileSync(join(folder, file), "utf8");
  const { name, version, license } = JSON.parse(read("package.json"));
  const files = readdirSync(folder).filter((file) => /^licen[cs]e/i.test(file));
  return [`${name} ${version} (${license})`, ...files.map(read)].join("\n\n");
}
