// A GGUF file for a llama that answers "OK." to everything. The weights are written by formula, so nothing is downloaded.

const WIDTH = 32;
const ALIGNMENT = 32;
export const REPLY = "OK.";

const SPECIAL = ["<unk>", "<s>", "</s>"];
const END = SPECIAL.indexOf("</s>");
/** One token for each byte, so that any text can be read and any grammar followed. */
const TOKENS = [...SPECIAL, ...Array.from({ length: 256 }, (_, byte) => `<0x${hex(byte)}>`)];
const SPOKEN = Array.from(Buffer.from(REPLY), (byte) => SPECIAL.length + byte);

function hex(byte: number) {
  return Buffer.of(byte).toString("hex").toUpperCase();
}

/**
 * The one layer is all zeros, so the next token depends on the last alone. A token's embedding is the position that
 * it holds in the reply, or 0 if it holds none, and the output picks what follows that position.
 */
function tensors() {
  const filled = (rows: number, value = 0) => new Float32Array(WIDTH * rows).fill(value);
  const embedding = filled(TOKENS.length);
  const output = filled(TOKENS.length);
  for (const token of TOKENS.keys()) embedding[token * WIDTH + SPOKEN.indexOf(token) + 1] = 1;
  for (const [position, token] of [...SPOKEN, END].entries()) output[token * WIDTH + position] = 10;

  const all = new Map([
    ["token_embd", embedding],
    ["output", output],
  ]);
  for (const name of ["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"]) all.set(name, filled(1, 1));
  for (const name of ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]) {
    all.set(`blk.0.${name}`, filled(WIDTH));
  }
  return all;
}

/** GGUF's codes for the types of metadata values. Tensors of 32-bit floats have the code 0. */
const Type = { uint32: 4, int32: 5, float32: 6, string: 8, array: 9 };
const TokenType = { unknown: 2, control: 3, byte: 6 };

const METADATA: Record<string, [number, unknown]> = {
  "general.architecture": [Type.string, "llama"],
  "llama.block_count": [Type.uint32, 1],
  "llama.context_length": [Type.uint32, 65_536],
  "llama.embedding_length": [Type.uint32, WIDTH],
  "llama.feed_forward_length": [Type.uint32, WIDTH],
  "llama.attention.head_count": [Type.uint32, 1],
  "llama.attention.layer_norm_rms_epsilon": [Type.float32, 1e-6],
  "tokenizer.ggml.model": [Type.string, "llama"],
  "tokenizer.ggml.tokens": [Type.string, TOKENS],
  "tokenizer.ggml.token_type": [
    Type.int32,
    TOKENS.map((token, id) =>
      id === 0 ? TokenType.unknown : SPECIAL.includes(token) ? TokenType.control : TokenType.byte,
    ),
  ],
};

class Writer {
  readonly #parts: Buffer[] = [];
  length = 0;

  bytes(part: Buffer) {
    this.#parts.push(part);
    this.length += part.length;
  }

  count(value: number) {
    const part = Buffer.alloc(8);
    part.writeBigUInt64LE(BigInt(value));
    this.bytes(part);
  }

  value(type: number, value) {
    const part = type === Type.string ? Buffer.from(value) : Buffer.alloc(4);
    if (type === Type.string) this.count(part.length);
    else if (type === Type.float32) part.writeFloatLE(value);
    else part.writeInt32LE(value);
    this.bytes(part);
  }

  finish() {
    return Buffer.concat(this.#parts);
  }
}

export function modelFile() {
  const file = new Writer();
  const weights = tensors();
  file.bytes(Buffer.from("GGUF"));
  file.value(Type.uint32, 3);
  file.count(weights.size);
  file.count(Object.keys(METADATA).length);

  for (const [key, [type, value]] of Object.entries(METADATA)) {
    file.value(Type.string, key);
    if (Array.isArray(value)) file.value(Type.uint32, Type.array);
    file.value(Type.uint32, type);
    if (Array.isArray(value)) file.count(value.length);
    for (const item of [value].flat()) file.value(type, item);
  }

  // Every tensor's size is a multiple of the alignment, so only the first needs padding.
  let offset = 0;
  for (const [name, { length, byteLength }] of weights) {
    const shape = length === WIDTH ? [WIDTH] : [WIDTH, length / WIDTH];
    file.value(Type.string, `${name}.weight`);
    file.value(Type.uint32, shape.length);
    for (const extent of shape) file.count(extent);
    file.value(Type.uint32, 0);
    file.count(offset);
    offset += byteLength;
  }
  file.bytes(Buffer.alloc(Math.ceil(file.length / ALIGNMENT) * ALIGNMENT - file.length));
  for (const { buffer } of weights.values()) file.bytes(Buffer.from(buffer));
  return file.finish();
}
