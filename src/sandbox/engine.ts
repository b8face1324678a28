import { EvalFlags, JSException, type JSValueHandle, MAX_STACK_SIZE, QuickJS } from "quickjs-wasi";
import { BoundedCache } from "../base/bounded-cache.js";
import { Heap, type HeapImage } from "./heap.js";
import { PRELUDE, PRELUDE_FILE } from "./prelude.js";
import type { NumberedAnswer } from "./protocol.js";

/** Everything that a script can do to the world outside its heap. */
export interface Host {
  now(): number;
  shouldStop(): boolean;
  /** The call's id, or why it is refused. */
  call(tool: string, json: string): number | string;
  /** Whether more lines are wanted. */
  log(line: string): boolean;
  finish(text: string | undefined, verdict: string | undefined): void;
  fail(message: string, stack: string): void;
}

/** The script whose heap is loaded. */
interface Current {
  host?: Host;
  /** Called every few thousand instructions. True stops the script. */
  poll?(): boolean;
}

/** The engine counts its limit in a signed 32-bit integer. */
const MAX_MEMORY_BYTES = 2 ** 31 - 1;

const bytecodes = new BoundedCache<Uint8Array>({ entries: 500, size: 16_000_000 });

/**
 * One QuickJS instance that runs any script whose heap is loaded into it. Its start-up reads neither clock nor
 * randomness, so every engine's clean heap is the same, and an image saved by one can be loaded by another.
 */
export class Engine {
  readonly #vm: QuickJS;
  readonly #current: Current;
  readonly #entries: Record<"begin" | "watch" | "deliver", JSValueHandle>;
  readonly #heap: Heap;
  readonly #cleanBytes: number;
  #isBroken = false;

  static async create(wasm: Uint8Array): Promise<Engine> {
    const current: Current = {};
    const vm = await QuickJS.create({
      wasm,
      maxStackSize: MAX_STACK_SIZE,
      timezoneOffset: 0,
      interruptHandler: () => current.poll?.() ?? false,
      wasi: (memory: { buffer: ArrayBuffer }) => ({
        clock_time_get(_clock: number, _precision: bigint, pointer: number): number {
          new DataView(memory.buffer).setBigUint64(pointer, BigInt(current.host?.now() ?? 0) * 1_000_000n, true);
          return 0;
        },
        random_get: (): number => 0,
      }),
    });
    return new Engine(vm, current);
  }

  private constructor(vm: QuickJS, current: Current) {
    this.#vm = vm;
    this.#current = current;
    // The library makes these handles on first use, and they have to be part of the clean heap.
    const [none, yes, no] = [vm.undefined, vm.true, vm.false];
    const callbacks = [
      vm.newFunction("call", (tool, json) => {
        const outcome = current.host?.call(tool.toString(), json.toString());
        return vm.hostToHandle(outcome);
      }),
      vm.newFunction("log", (line) => (current.host?.log(parseText(line)) ? yes : no)),
      vm.newFunction("finish", (text?: JSValueHandle, verdict?: JSValueHandle) => {
        current.host?.finish(text && parseText(text), verdict?.toString());
        return none;
      }),
      vm.newFunction("fail", (message, stack) => {
        current.host?.fail(message.toString(), stack.toString());
        return none;
      }),
    ];
    const entries = vm.callFunction(vm.evalCode(PRELUDE, PRELUDE_FILE), none, ...callbacks);
    this.#entries = {
      begin: entries.getProp("begin"),
      watch: entries.getProp("watch"),
      deliver: entries.getProp("deliver"),
    };
    this.#cleanBytes = vm.getAllocatedSize();
    // A collection walks the built-ins too, which would cost a short script more than its own work.
    vm.gcThreshold = this.#cleanBytes * 4;
    this.#heap = new Heap(vm._getExports());
  }

  get isUsable(): boolean {
    return !this.#isBroken && !this.#heap.hasGrown;
  }

  load(image: HeapImage | undefined, host: Host, memoryLimitBytes: number): void {
    const vm = this.#vm;
    const limit = Math.min(this.#cleanBytes + memoryLimitBytes, MAX_MEMORY_BYTES);
    this.#heap.load(image);
    vm._getExports().qjs_set_memory_limit(limit);
    this.#current.host = host;
    this.#current.poll = () => {
      // QuickJS may plan its next collection beyond the limit, and would then fail a script for its garbage.
      if (vm.gcThreshold >= limit) vm.gcThreshold = Math.floor((vm.getAllocatedSize() + limit) / 2);
      return host.shouldStop();
    };
  }

  save(): HeapImage {
    return this.#heap.save();
  }

  /** Runs a script until it ends or waits. */
  start(file: string, code: string, setup: string): void {
    const vm = this.#vm;
    this.#run(() => {
      const key = `${file}\0${code}`;
      let bytecode = bytecodes.get(key);
      if (!bytecode) {
        bytecode = vm.compile(code, file, EvalFlags.ASYNC);
        bytecodes.set(key, bytecode, key.length + bytecode.length);
      }
      vm.callFunction(this.#entries.begin, vm.undefined, vm.newString(setup));
      vm.callFunction(this.#entries.watch, vm.undefined, vm.evalBytecode(bytecode));
    });
  }

  /** Settles one call's promise, and runs the script until it ends or waits again. */
  deliver({ id, ok, text }: NumberedAnswer): void {
    const vm = this.#vm;
    this.#run(() => {
      vm.callFunction(this.#entries.deliver, vm.undefined, vm.newNumber(id), vm.hostToHandle(ok), vm.newString(text));
    });
  }

  /** Throws what a script cannot catch: an interrupt, exhausted memory, or a trap. Its heap is then of no use. */
  #run(enter: () => void): void {
    try {
      // The scope frees every handle made within it, so that none outlives the heap that it points into.
      this.#vm.withScope(() => {
        enter();
        this.#vm.executePendingJobs();
      });
    } catch (error) {
      if (error instanceof JSException) error.dispose();
      else this.#isBroken = true;
      throw error;
    }
  }
}

function parseText(json: JSValueHandle): string {
  return JSON.parse(json.toString());
}
