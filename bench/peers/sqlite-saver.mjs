import { join } from "node:path";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import Database from "better-sqlite3";

/** LangGraph's checkpointer, on the same prebuilt driver as this package. Its own, version 12, is left uncompiled. */
export const openSaver = (directory) => new SqliteSaver(new Database(join(directory, "checkpoints.db")));
