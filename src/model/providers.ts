// From a model id to the model: at the configured endpoint, or at the provider that the id names.
import { createHash } from "node:crypto";
import { geminiModel } from "./ai-sdk/gemini.js";
import { withLongTextsAside } from "./ai-sdk/long-texts.js";
import { post } from "./ai-sdk/post.js";
import { type AiSdkLanguageModel, toModel } from "./ai-sdk.js";
import { chatModel } from "./chat/chat-model.js";
import { type Environment, readKey, readUrl } from "./environment.js";
import { ModelError, ModelNotConfiguredError } from "./errors.js";
import type { Model, ModelAnswer, ModelRequest } from "./port.js";
import { askWithSoundReasoning } from "./reasoning.js";
import type { ModelSettings } from "./settings.js";
import { basicAuthorization } from "./transport.js";

interface Connection {
  apiKey: string;
  baseURL?: string;
  headers?: Record<string, string>;
  fetch: typeof fetch;
}

interface Provider {
  keyVariable: string;
  urlVariable: string;
  load(connection: Connection, id: string): Promise<AiSdkLanguageModel>;
}

const openAi: Provider = {
  keyVariable: "OPENAI_API_KEY",
  urlVariable: "OPENAI_BASE_URL",
  load: async (connection, id) => (await import("@ai-sdk/openai")).createOpenAI(connection).responses(id),
};

const PROVIDERS: Record<string, Provider> = {
  anthropic: {
    keyVariable: "ANTHROPIC_API_KEY",
    urlVariable: "ANTHROPIC_BASE_URL",
    load: async (connection, id) => (await import("@ai-sdk/anthropic")).createAnthropic(connection)(id),
  },
  openai: openAi,
  google: {
    keyVariable: "GOOGLE_GENERATIVE_AI_API_KEY",
    urlVariable: "GOOGLE_GENERATIVE_AI_BASE_URL",
    load: geminiModel,
  },
};

const CHOICES = "anthropic/<model>, openai/<model> or google/<model>";

/** The model `id`, or else the settings' own. Throws `ModelNotConfiguredError` for what is missing, and loads nothing. */
export function modelNamed(id: string | undefined, settings: ModelSettings, env: Environment): Model {
  const modelId = id ?? settings.model;
  if (modelId === undefined) {
    const remedy = settings.baseUrl
      ? "Set ARCHMAX_MODEL to a model id"
      : `Set ARCHMAX_MODEL to ${CHOICES} with that provider's key, or to a model at the OpenAI-compatible endpoint in ARCHMAX_API_BASE_URL (with ARCHMAX_API_KEY if it needs a key)`;
    throw new ModelNotConfiguredError(
      `A model call is needed, but no model is configured. ${remedy}; or pass 'model' to createAgent.`,
    );
  }
  return settings.baseUrl ? endpointModel(settings.baseUrl, modelId, settings) : providerModel(modelId, settings, env);
}

function providerModel(id: string, settings: ModelSettings, env: Environment): Model {
  const [, prefix = "", name = ""] = /^([^/]+)\/(.+)/.exec(id) ?? [];
  const providerName = prefix.toLowerCase();
  const provider = Object.hasOwn(PROVIDERS, providerName) ? PROVIDERS[providerName] : undefined;
  if (!provider) {
    const problem = prefix ? `names the provider '${prefix}', which is not built in` : "names no provider";
    throw new ModelNotConfiguredError(
      `The model id '${id}' ${problem}. Write it as ${CHOICES}, or set ARCHMAX_API_BASE_URL to an OpenAI-compatible endpoint that serves it.`,
    );
  }
  const apiKey = readKey(env, provider.keyVariable);
  if (!apiKey) {
    throw new ModelNotConfiguredError(
      `The model '${id}' needs a key. Set ${provider.keyVariable}, in the environment or in the workspace's .env file.`,
    );
  }
  const connection = { apiKey, baseURL: readUrl(env, provider.urlVariable), headers: settings.headers, fetch: post };
  let loading: Promise<Model> | undefined;
  return {
    id,
    provider: providerName,
    async answer(request, options) {
      loading ??= provider
        .load(connection, name)
        .then((model) => toModel(withLongTextsAside(model), { ...settings, apiKey }));
      return (await loading).answer(request, options);
    },
  };
}

/** Chat completions, until the endpoint asks for the Responses API. */
function endpointModel(baseUrl: string, id: string, settings: ModelSettings): Model {
  const chat = chatModel(baseUrl, id, settings);
  let switched = false;
  /** Kept with each answer that came through the Responses API, so that another process need not be refused again. */
  let mark: string | undefined;

  function hasSwitched({ messages }: ModelRequest): boolean {
    const last = messages.findLast((message) => message.role === "assistant")?.opaque?.responses;
    return switched || (last !== undefined && last === markOf());
  }

  function markOf(): string {
    mark ??= createHash("sha256").update(`${baseUrl} ${id}`).digest("base64url").slice(0, 8);
    return mark;
  }

  const responses = responsesModel(baseUrl, id, settings);
  const answerThroughResponses: Model["answer"] = async (request, options): Promise<ModelAnswer> => {
    const answer = await responses(request, options);
    switched = true;
    return { ...answer, opaque: { ...answer.opaque, responses: markOf() } };
  };

  return {
    ...chat,
    async answer(request, options) {
      if (hasSwitched(request)) return answerThroughResponses(request, options);
      const prefix = { model: id, opening: [request.tools, request.system], messages: request.messages };
      try {
        return await askWithSoundReasoning(prefix, (messages) => chat.answer({ ...request, messages }, options));
      } catch (error) {
        const asksForResponses =
          error instanceof ModelError && error.fault === "refused" && /\bv1\/responses\b/.test(error.message);
        if (!asksForResponses) throw error;
        return answerThroughResponses(request, options);
      }
    },
  };
}

/** The endpoint through OpenAI's package, with the key, the query and the `providerOptions` that its chat requests have. */
function responsesModel(baseUrl: string, id: string, settings: ModelSettings): Model["answer"] {
  const { apiKey, headers } = settings;
  const models = new Map<string, Promise<Model>>();

  async function load(fields: Record<string, unknown>): Promise<Model> {
    const url = new URL(baseUrl);
    url.pathname = url.pathname.replace(/(\/chat\/completions)?\/*$/, "/responses");
    const authorization = headers?.authorization ?? (apiKey ? `Bearer ${apiKey}` : basicAuthorization(url));
    url.username = url.password = "";
    const send: typeof fetch = (_url, init) => {
      const sent = new Headers(init?.headers);
      if (authorization) sent.set("authorization", authorization);
      else sent.delete("authorization");
      return post(url, {
        ...init,
        headers: Object.fromEntries(sent),
        body: JSON.stringify({ ...JSON.parse(`${init?.body}`), ...fields }),
      });
    };
    const model = await openAi.load({ apiKey: "", baseURL: url.origin, headers, fetch: send }, id);
    return toModel(withLongTextsAside(model), settings);
  }

  // The package knows a reasoning model by OpenAI's own ids, and a gateway may have given it another.
  const providerOptions = { openai: { forceReasoning: true } };
  return async (request, options) => {
    const fields = request.sampling?.providerOptions ?? {};
    const key = JSON.stringify(fields);
    const model = models.get(key) ?? load(fields);
    models.set(key, model);
    return (await model).answer({ ...request, sampling: { ...request.sampling, providerOptions } }, options);
  };
}
