import { join } from "node:path";
import * as z from "zod";
import { readDataFile, table } from "../../data-file.mjs";
import { shopTools } from "../shop-tools.mjs";

const list = z.array(z.unknown());

const Database = z.object({
  users: table({ user_id: z.string(), email: z.string(), payment_methods: table({}), orders: list }),
  orders: table({ user_id: z.string(), status: z.string(), items: list, payment_history: list.min(1) }),
  products: table({ variants: table({ price: z.number() }) }),
});

const Call = z.discriminatedUnion(
  "name",
  Object.entries(shopTools({})).map(([name, { inputSchema }]) =>
    z.object({ name: z.literal(name), arguments: z.fromJSONSchema(inputSchema) }),
  ),
);

const Task = z
  .object({ id: z.coerce.string(), evaluation_criteria: z.object({ actions: z.array(Call).nullish() }).nullable() })
  .transform(({ id, evaluation_criteria }) => ({ id, calls: evaluation_criteria?.actions ?? [] }));

/** Reads a folder that holds `db.json` and `tasks.json` in τ²-bench's format. */
export function readData(folder) {
  const read = (name, schema) => readDataFile(join(folder, name), schema, "τ²-bench's retail");
  return { db: read("db.json", Database), tasks: read("tasks.json", z.array(Task).min(1)) };
}
