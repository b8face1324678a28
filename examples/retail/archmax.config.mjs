import { readFileSync } from "node:fs";
import { shopTools } from "./shop-tools.mjs";

// The database lives in memory, so every process starts from db.json again.
const db = JSON.parse(readFileSync(new URL("db.json", import.meta.url), "utf8"));

export default { tools: shopTools(db) };
