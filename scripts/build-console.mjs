import { build } from "esbuild";

/** Bundles console/ into dist/console/. Gives the metafile, which names what went into it. */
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
    minify: true,
    format: "esm",
    target: ["chrome123", "firefox120", "safari17.5"],
    legalComments: "none",
    metafile: true,
    logLevel: "warning",
  });
  return metafile;
}
