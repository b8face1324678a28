/** An interpreter's memory, as its difference from a clean one. */
export interface HeapImage {
  /** The size of the memory that it was saved from. */
  memoryBytes: number;
  ranges: [start: number, end: number][];
  /** The contents of `ranges`. It may be longer than they need. */
  bytes: ArrayBuffer;
}

/** The exports of the WebAssembly instance that a heap needs. */
export interface Instance {
  memory: { readonly buffer: ArrayBuffer; grow(pages: number): number };
  __stack_pointer: { value: number };
  wasm_malloc(bytes: number): number;
  wasm_free(pointer: number): void;
}

const WASM_PAGE_BYTES = 65_536;
const COMPARED_BYTES = 4096;
const CHUNK_HEADER_BYTES = 8;
/**
 * Growing a memory costs V8 milliseconds, so it is done once, ahead. Pages take no RAM until they are used, but from
 * 64 MiB on, V8 answers with a full collection.
 */
const RESERVED_BYTES = 48 * 2 ** 20;

/**
 * Lets many scripts take turns in one WebAssembly memory. It holds, in order: the stack, which is empty between
 * turns; static data; what has been allocated; and the allocator's free "top" chunk. Only the middle two are copied.
 */
export class Heap {
  readonly #memory: Instance["memory"];
  readonly #start: number;
  readonly #topAddress: number;
  readonly #clean: Buffer;
  readonly #cleanMemoryBytes: number;
  #spareBytes: ArrayBuffer | undefined;

  /** Takes the instance's present state as clean. */
  constructor(instance: Instance) {
    this.#memory = instance.memory;
    this.#start = instance.__stack_pointer.value;
    this.#topAddress = reserve(instance);
    const { buffer } = this.#memory;
    const end = Math.ceil(this.#usedEnd() / COMPARED_BYTES) * COMPARED_BYTES;
    this.#clean = Buffer.from(buffer.slice(this.#start, end));
    this.#cleanMemoryBytes = buffer.byteLength;
  }

  /** A memory cannot shrink, so one that has grown no longer fits a clean heap. */
  get hasGrown(): boolean {
    return this.#memory.buffer.byteLength > this.#cleanMemoryBytes;
  }

  /** Makes the memory clean, then lays `image` over it. The next `save` may reuse the image's bytes. */
  load(image: HeapImage | undefined): void {
    const missing = (image?.memoryBytes ?? 0) - this.#cleanMemoryBytes;
    if (missing > 0) this.#memory.grow(missing / WASM_PAGE_BYTES);
    const memory = new Uint8Array(this.#memory.buffer);
    memory.set(this.#clean, this.#start);
    this.#spareBytes = image?.bytes;
    if (!image) return;

    let offset = 0;
    for (const [start, end] of image.ranges) {
      memory.set(new Uint8Array(image.bytes, offset, end - start), start);
      offset += end - start;
    }
  }

  save(): HeapImage {
    const memory = Buffer.from(this.#memory.buffer);
    const ranges = this.#changedRanges(memory);
    const length = ranges.reduce((sum, [start, end]) => sum + end - start, 0);
    const spare = this.#spareBytes;
    const fits = spare && spare.byteLength >= length && spare.byteLength < 2 * length;
    // Some slack lets the next step, which has usually allocated a little more, use the same bytes.
    const bytes = fits ? spare : Buffer.allocUnsafeSlow(length + (length >>> 3)).buffer;
    const target = new Uint8Array(bytes);
    let offset = 0;
    for (const [start, end] of ranges) offset += memory.copy(target, offset, start, end);
    return { memoryBytes: memory.length, ranges, bytes };
  }

  #changedRanges(memory: Buffer): HeapImage["ranges"] {
    const ranges: HeapImage["ranges"] = [];
    const add = (start: number, end: number): void => {
      const last = ranges.at(-1);
      if (last?.[1] === start) last[1] = end;
      else if (end > start) ranges.push([start, end]);
    };
    for (let offset = 0; offset < this.#clean.length; offset += COMPARED_BYTES) {
      const start = this.#start + offset;
      const end = start + COMPARED_BYTES;
      if (memory.compare(this.#clean, offset, offset + COMPARED_BYTES, start, end) !== 0) add(start, end);
    }
    add(this.#start + this.#clean.length, this.#usedEnd());
    return ranges;
  }

  #usedEnd(): number {
    return new DataView(this.#memory.buffer).getUint32(this.#topAddress, true) + CHUNK_HEADER_BYTES;
  }
}

/**
 * Gives the allocator, dlmalloc, its reserve, and finds where it keeps the address of its top chunk: in the one word
 * that points past the reserve while that is allocated, and at its start once it has been freed.
 */
function reserve(instance: Instance): number {
  const start = instance.__stack_pointer.value;
  const pointer = instance.wasm_malloc(RESERVED_BYTES);
  const words = new Uint32Array(instance.memory.buffer, start, (pointer - start) / Uint32Array.BYTES_PER_ELEMENT);
  const allocated = words.slice();
  instance.wasm_free(pointer);

  const chunk = pointer - CHUNK_HEADER_BYTES;
  for (let index = words.indexOf(chunk); index >= 0; index = words.indexOf(chunk, index + 1)) {
    if ((allocated[index] ?? 0) >= chunk + RESERVED_BYTES) return start + index * Uint32Array.BYTES_PER_ELEMENT;
  }
  throw new Error("this build of quickjs-wasi lays out its heap in an unknown way; install the pinned version");
}
