// Installs the peers, and this package among them from its tarball, so that all share one Node and one SQLite driver.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { folderBytes } from "../files.mjs";

export const peersFolder = fileURLToPath(new URL("../peers", import.meta.url));
export const installedPackage = join(peersFolder, "node_modules/archmax-runtime");

export function install(scratch) {
  const project = join(peersFolder, "../..");
  const npm = (cwd, ...args) => execFileSync("npm", [...args, "--loglevel=error"], { cwd, encoding: "utf8" });
  npm(project, "run", "build");
  const [{ filename }] = JSON.parse(npm(project, "pack", "--json", "--ignore-scripts", "--pack-destination", scratch));
  // Without this, npm keeps an earlier build of the same version.
  rmSync(installedPackage, { recursive: true, force: true });
  npm(peersFolder, "install", "--no-save", "--ignore-scripts", "--prefer-offline", join(scratch, filename));
}

/** The bytes of these packages and of all that npm installs with them, short of what install scripts would add. */
export function installedBytes(packages, leftOut = []) {
  const folders = new Set(packages.map((name) => locate(name, peersFolder)));
  for (const folder of folders) {
    const manifest = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const peers = Object.keys(manifest.peerDependencies ?? {});
    const needed = [
      ...Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies }),
      ...peers.filter((name) => !manifest.peerDependenciesMeta?.[name]?.optional),
    ].filter((name) => !leftOut.includes(name));
    for (const found of needed.map((name) => locate(name, folder))) if (found) folders.add(found);
  }
  return [...folders].reduce((bytes, folder) => bytes + folderBytes(folder), 0);
}

/** Gives nothing for an optional dependency that is for another platform. */
function locate(name, from) {
  const folder = join(from, "node_modules", name);
  if (existsSync(folder)) return folder;
  return from === peersFolder ? undefined : locate(name, dirname(from));
}
