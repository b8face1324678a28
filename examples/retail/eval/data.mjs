import { readFileSync } from "node:fs";
import { join } from "node:path";
import { InvalidInputError } from "archmax-runtime";
import * as z from "zod";
import { shopTools } from "../shop-tools.mjs";

const table = (shape) => z.record(z.string(), z.looseObject(shape));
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
  return { db: read(join(folder, "db.json"), Database), tasks: read(join(folder, "tasks.json"), z.array(Task).min(1)) };
}

function read(file, schema) {
  try {
    return schema.parse(JSON.parse(new TextDecoder().decode(readFileSync(file))));
  } catch (error) {
    const [issue] = error.issues ?? [];
    const cause = issue ? `at ${issue.path.join(".") || "the top"}: ${issue.message}` : error.message;
    throw new InvalidInputError(`Cannot use ${file} (${cause}). Name a folder with τ²-bench's retail data.`);
  }
}
