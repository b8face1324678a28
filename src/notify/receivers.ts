// The config's `notify`: who is told of what, and how a notice is written for them.
import { createHash } from "node:crypto";
import { Webhook } from "standardwebhooks";
import { ConfigurationError } from "../base/errors.js";
import { quoted, shorten } from "../base/text.js";
import { SENDER } from "../session/deciders.js";
import { NOTICE_TYPES, type Notice, type NoticeType } from "../session/notices.js";
import { didYouMean } from "../spec/suggest.js";
import type { Environment } from "../workspace/config.js";

export interface NotifyOptions {
  url: string;
  /** The variable that holds the signing secret, as in `whsec_…`. Slack's format needs none. */
  secretEnv?: string;
  /** All four unless given. */
  events?: readonly NoticeType[];
  /** `slack` suits an incoming webhook. */
  format?: "json" | "slack";
}

export interface Receiver {
  /** Stands for the URL in the store, since a URL may be a secret. */
  key: string;
  /** For reports. */
  origin: string;
  url: string;
  /** Only what sends needs the secret, so a command that merely reads the workspace can do without. */
  checkSecret(): void;
  wants(notice: Notice): boolean;
  request(id: string, notice: Notice, consoleUrl: string): { headers: Record<string, string>; body: string };
}

const KEYS = ["url", "secretEnv", "events", "format"];
/** Slack refuses a section of more than 3,000 characters, and escaping can make five of one. */
const SLACK_CHARS = 580;

export function receiversOf(written: readonly NotifyOptions[], env: Environment): Receiver[] {
  const receivers = written.map((options, index) => receiverOf(Object(options), `notify[${index}]`, env));
  if (new Set(receivers.map(({ key }) => key)).size === receivers.length) return receivers;
  throw new ConfigurationError("'notify' has the same url twice. Give it once, with all of its events.");
}

function receiverOf(options: NotifyOptions, name: string, env: Environment): Receiver {
  const { url, secretEnv, events = NOTICE_TYPES, format = "json" } = options;
  const unusable = (why: string): Error => new ConfigurationError(`${name} cannot be used. ${why}`);
  const unknown = Object.keys(options).find((key) => !KEYS.includes(key));
  if (unknown) throw unusable(`It has no '${unknown}'. ${didYouMean(unknown, KEYS, `It takes ${quoted(KEYS)}.`)}`);
  const address = URL.canParse(url) ? new URL(url) : undefined;
  if (!address || !/^https?:$/.test(address.protocol) || address.username || address.password) {
    throw unusable("Its url must be an http or https address, with no user or password.");
  }
  if (!Array.isArray(events) || events.length === 0 || !events.every((event) => NOTICE_TYPES.includes(event))) {
    throw unusable(`Its events must be a list of some of ${quoted(NOTICE_TYPES)}.`);
  }
  if (format !== "json" && format !== "slack") throw unusable("Its format must be 'json' or 'slack'.");
  if (secretEnv === undefined && format === "json")
    throw unusable("Give it a secretEnv, which names the variable that holds its secret.");
  const signer = (): Webhook | undefined => (secretEnv === undefined ? undefined : signerOf(secretEnv, env, unusable));

  return {
    key: createHash("sha256").update(url).digest("hex"),
    origin: address.origin,
    url,
    checkSecret: () => void signer(),
    wants: (notice) => events.includes(notice.type) && !(format === "slack" && isForUser(notice)),
    request(id, notice, consoleUrl) {
      const link = linkTo(notice, consoleUrl);
      const body = JSON.stringify(
        format === "slack" ? slackMessage(notice, link) : { ...notice, data: { ...notice.data, url: link } },
      );
      const now = new Date();
      const signature = signer()?.sign(id, now, body);
      const headers = {
        "content-type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
        ...(signature && { "webhook-signature": signature }),
      };
      return { headers, body };
    },
  };
}

function signerOf(secretEnv: string, env: Environment, unusable: (why: string) => Error): Webhook {
  const secret = env[secretEnv];
  if (!secret) throw unusable(`Set ${secretEnv} in the environment or in .env.`);
  try {
    return new Webhook(secret);
  } catch {
    throw unusable(`${secretEnv} must be base64, as in whsec_….`);
  }
}

/** A channel of staff has no use for a question that only the customer can answer. */
function isForUser({ type, data }: Notice): boolean {
  if (type === "decision.ended") return data.decider === "user";
  return type === "decision.requested" && data.pending.approvers.join() === SENDER;
}

function linkTo({ type, data }: Notice, consoleUrl: string): string {
  const page = type === "decision.requested" ? "inbox" : "sessions";
  return `${consoleUrl.replace(/\/+$/, "")}/#/${page}?${new URLSearchParams({ id: data.sessionId })}`;
}

/** What people and models wrote goes only in plain text, so that it can neither mention anyone nor pass for a link. */
function slackMessage(notice: Notice, link: string): object {
  const escaped = (text: string): string =>
    text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const { workflow, sessionId, title = sessionId } = notice.data;
  const text = escaped(shorten(`${workflow}, ${shorten(title, 100)}: ${sentenceOf(notice)}`, SLACK_CHARS));
  return {
    text,
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
    blocks: [
      { type: "section", text: { type: "plain_text", text, emoji: false } },
      { type: "section", text: { type: "mrkdwn", text: `<${escaped(link)}|Open in the console>`, verbatim: true } },
    ],
  };
}

function sentenceOf({ type, data }: Notice): string {
  switch (type) {
    case "decision.requested":
      return `a decision is waiting.\n${data.pending.instructions}`;
    case "decision.ended":
      return data.outcome === "decided"
        ? `${data.by ?? "someone"} chose '${data.to}'.${data.comment ? `\n${data.comment}` : ""}`
        : `the decision is over (${data.outcome}).`;
    case "turn.ended":
      return `a turn ended (${data.kind}).${data.reply ? `\n${data.reply}` : ""}`;
    case "session.needs-attention":
      return `it needs attention (${data.reason}).${data.detail ? `\n${data.detail}` : ""}`;
  }
}
