import { BellhopError } from "../../util/errors.ts";
import { asText, isObject, type Json, tryParseJson } from "../../util/json.ts";
import { redactWithUrls } from "../../model/secrets.ts";
import { shorten } from "../../util/text.ts";
import { retryAfter } from "../../io/http.ts";
import type { Reply } from "../../io/reply.ts";

interface Details {
  hint?: string;
  /** Connecting again may help. */
  transient?: boolean;
  retryAfterMs?: number;
  /** The server's name for the error, such as `UNKNOWN_FIELD`. */
  code?: string;
}

/** Trouble with the Aviso server. */
export class AvisoError extends BellhopError {
  constructor(message: string, readonly details: Details = {}) {
    super(message, details.hint);
  }
}

export const PROXY_HINT = "A proxy or a login page may have answered. Check base_url, its path included.";

const HINTS: Record<number, string> = {
  400: "Compare the event and the identifiers with bellhop schema get TYPE.",
  401: "Check the credentials: --token, AVISO_TOKEN, the auth key or the credentials file.",
  403: "These credentials have no access to this event type.",
  404: "Check base_url, its path included.",
};

function hintFor(status: number, isAviso: boolean): string | undefined {
  if (status === 301 || status === 302) {
    return "This redirect would drop the request's body. " +
      "Set base_url to where it leads, such as the https address.";
  }
  return isAviso || status === 401 ? HINTS[status] : PROXY_HINT;
}

/** A server's words, fit to show. */
export function quoted(text: Json | undefined): string {
  return shorten(redactWithUrls(asText(text ?? "no reason given")), 500);
}

/** Explains a reply that is not a 200. Only a body in Aviso's own error shape is quoted. */
export async function refusal(reply: Reply, now: number): Promise<AvisoError> {
  const { status } = reply;
  const bytes = await reply.head(64 * 1024).catch(() => undefined);
  const parsed = tryParseJson(new TextDecoder().decode(bytes));
  const body = isObject(parsed) && typeof parsed.message === "string" ? parsed : undefined;
  const code = typeof body?.code === "string" ? body.code : undefined;
  const types = body?.configured_event_types ?? body?.available_types;
  const isAviso = body && (code || types);
  const explanation = isAviso ? `${code ? ` ${quoted(code)}` : ""}: ${quoted(body.message)}` : "";
  return new AvisoError(`the server answered HTTP ${status}${explanation}`, {
    code,
    transient: status === 429 || status >= 500,
    retryAfterMs: status === 429 || status === 503 ? retryAfter(reply, now) : undefined,
    hint: Array.isArray(types)
      ? `Its event types are: ${quoted(types.map(asText).join(", "))}.`
      : hintFor(status, !!isAviso),
  });
}
