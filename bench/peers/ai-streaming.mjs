// The AI SDK's tool loop, streaming as this package does.
import { streamText } from "ai";
import { openAgent as openLoop } from "./ai.mjs";

async function generate(options) {
  const result = streamText(options);
  return { text: await result.text, responseMessages: await result.responseMessages };
}

export const openAgent = (options) => openLoop({ ...options, generate });
