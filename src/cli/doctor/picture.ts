import { randomInt } from "node:crypto";
import { crc32, deflateSync } from "node:zlib";

export const COLOURS = {
  red: [230, 0, 0],
  green: [0, 170, 0],
  blue: [0, 0, 255],
  yellow: [255, 230, 0],
  black: [0, 0, 0],
};

const SIDE = 128;

/** A PNG whose two halves have colours that are drawn at random, so that a model cannot know them without seeing it. */
export function twoColourPicture(): { colours: string[]; png: Buffer } {
  const left = Object.entries(COLOURS);
  const halves = [0, 1].flatMap(() => left.splice(randomInt(left.length), 1));
  // A row starts with the number of its filter, which is none.
  const rows = halves.map(([, rgb]) => Buffer.concat([Buffer.of(0), Buffer.alloc(3 * SIDE, Buffer.from(rgb))]));
  const pixels = Buffer.concat(rows.map((row) => Buffer.alloc((SIDE / 2) * row.length, row)));
  const eightBitRgb = Buffer.of(8, 2, 0, 0, 0);
  const png = Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    chunk("IHDR", Buffer.concat([uint32(SIDE), uint32(SIDE), eightBitRgb])),
    chunk("IDAT", deflateSync(pixels)),
    chunk("IEND", Buffer.alloc(0)),
  ]);
  return { colours: halves.map(([name]) => name), png };
}

function chunk(type: string, data: Buffer): Buffer {
  const body = Buffer.concat([Buffer.from(type), data]);
  return Buffer.concat([uint32(data.length), body, uint32(crc32(body))]);
}

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}
