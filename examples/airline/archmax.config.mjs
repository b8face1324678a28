import { readFileSync } from "node:fs";
import { airlineOptions } from "./airline-options.mjs";

// The database lives in memory, so every process starts from db.json again.
export default airlineOptions(JSON.parse(readFileSync(new URL("db.json", import.meta.url), "utf8")));
