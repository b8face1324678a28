import { messageOf } from "../../base/errors.js";
import { ModelError } from "../errors.js";
import { objectIn, textIn } from "../json.js";
import { providerError, quotable } from "../provider-error.js";

const neverConnected = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|CONNECT_TIMEOUT|CERT|SELF_SIGNED/;
/** Errors that the AI SDK raises before it sends anything. */
const misconfigured = /^AI_(Load|InvalidArgument|InvalidPrompt|NoSuchModel|UnsupportedFunctionality)/;

/** The `ModelError` for whatever an AI SDK model threw or put in an error part. */
export function sdkError(error: unknown, apiKey?: string): ModelError {
  if (error instanceof ModelError) return error;
  const { name, message, statusCode, responseHeaders, responseBody, url } = objectIn(error);
  const said = textIn(message);

  if (typeof statusCode === "number" && statusCode >= 300) {
    return providerError(
      { status: statusCode, headers: objectIn(responseHeaders), body: responseBody || said },
      apiKey,
    );
  }
  if (misconfigured.test(textIn(name))) return new ModelError("refused", quotable(said, apiKey));
  if (neverConnected.test(codesOf(error))) {
    const place = typeof url === "string" && URL.canParse(url) ? ` at ${new URL(url).origin}` : "";
    const remedy = "Check the provider's base URL, and that the server is running.";
    return new ModelError(
      "unreachable",
      `Cannot reach the model provider${place} (${quotable(said, apiKey)}). ${remedy}`,
    );
  }
  return providerError(
    { headers: objectIn(responseHeaders), body: error instanceof Error ? messageOf(error) : error },
    apiKey,
  );
}

function codesOf(error: unknown, depth = 0): string {
  const { code, cause } = objectIn(error);
  return cause && depth < 5 ? `${textIn(code)} ${codesOf(cause, depth + 1)}` : textIn(code);
}
