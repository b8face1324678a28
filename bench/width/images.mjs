// A session that shows a model many images, over loopback HTTP.
import { equal } from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { join } from "node:path";
import { writeFiles } from "../files.mjs";
import { tagged } from "../recordings.mjs";
import { assertCompleted, entry, workflowFile } from "./workspaces.mjs";

const IMAGE_BYTES = 200_000;
const PNG_SIGNATURE = Buffer.from("89504e470d0a1a0a", "hex");

/** Each sends one message with its images, and gives the outcome. */
const senders = {
  sdk: async (sdk, id, message, attachments) => (await sdk.workflow()).send(id, { message, attachments }),
  async cli(archmax, id, message, images) {
    const attached = images.flatMap(({ path }) => ["--attach", path]);
    return JSON.parse(await archmax("run", "chat", message, "--session", id, ...attached, "--json"));
  },
  http(http, sessionId, message, images) {
    const attachments = images.map(({ name, content }) => ({ name, base64: content.toString("base64") }));
    return http.post("/v1/workflows/chat/triggers/manual", { sessionId, message, attachments });
  },
};

/** `share` divides the images among the messages. */
function sending(title, via, share, job) {
  return {
    title,
    via,
    job,
    async before({ root, size, model }) {
      const id = randomUUID();
      const images = Array.from({ length: size }, (_, index) => {
        const name = `${index}.png`;
        return { name, path: join(root, name), content: Buffer.concat([PNG_SIGNATURE, randomBytes(IMAGE_BYTES)]) };
      });
      writeFiles(root, Object.fromEntries(images.map(({ name, content }) => [name, content])));
      const [message, shares] = [tagged(id, "Look."), share(images)];
      const turns = shares.map((own) => ({
        message: `${message}\n\n[Attached: ${own.map(({ name }) => `scratchpad/attachments/${name}`).join(", ")}]`,
        answers: [{ text: "I see.", calls: [] }],
      }));
      await model.play([{ id, turns }]);
      return { id, message, shares };
    },
    async run(client, { model, size }, { id, message, shares }) {
      for (const own of shares) assertCompleted(await senders[via](client, id, message, own));
      equal((await model.tally()).images, size);
    },
  };
}

export const images = {
  title: "A session with N images of 200 kB",
  size: 50,
  prepare: ({ root }) => writeFiles(root, workflowFile("chat", { talk: entry })),
  operations: [
    ...Object.keys(senders).map((via) => sending("all in one message", via, (all) => [all], 10)),
    // Each request holds every image so far: 1,275 in all, against 15.
    ...["sdk", "http"].map((via) => sending("one in each message", via, (all) => all.map((one) => [one]), 85)),
  ],
};
