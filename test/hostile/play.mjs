// node play.mjs <a build's index.js> <target> <seed> <histories> <enough>: plays in a process of its own, and prints JSON.
import { pathToFileURL } from "node:url";
import { drive } from "./drive.mjs";

const [build, target, seed, histories, enough] = process.argv.slice(2);
const archmax = await import(pathToFileURL(build).href);
const played = await drive(archmax, {
  target,
  seed: Number(seed),
  histories: Number(histories),
  enough: Number(enough),
});
const { user, system } = process.cpuUsage();
console.log(JSON.stringify({ ...played, cpuSeconds: (user + system) / 1e6 }));
