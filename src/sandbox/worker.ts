import { on } from "node:events";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { Engine } from "./engine.js";
import { type FromWorker, SLOT_COUNT, Slot, type ToWorker } from "./protocol.js";
import { runStep } from "./run-step.js";

async function serve(port: MessagePort, slots: Int32Array): Promise<void> {
  const wasm = readFileSync(createRequire(import.meta.url).resolve("quickjs-wasi/quickjs.wasm"));
  let engine: Engine | undefined;

  for await (const [message] of on(port, "message") as AsyncIterable<[ToWorker]>) {
    engine ??= await Engine.create(wasm);
    if (!message) continue;
    const { ticket, step } = message;
    const slot = ticket % SLOT_COUNT;
    const wasWithdrawn = Atomics.compareExchange(slots, slot, ticket, Slot.running) !== ticket;
    if (wasWithdrawn) continue;

    const result = runStep(engine, step, {
      isCancelled: () => Atomics.load(slots, slot) === Slot.stopping,
      sendLine: (line) => port.postMessage({ ticket, line } satisfies FromWorker),
    });
    Atomics.store(slots, slot, Slot.free);
    port.postMessage({ ticket, result } satisfies FromWorker, result.image ? [result.image.bytes] : []);
    if (!engine.isUsable) engine = await Engine.create(wasm);
  }
}

void serve(parentPort as MessagePort, workerData);
