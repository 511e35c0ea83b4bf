// What senders ask before they deliver. Nothing is stored.
import type { Incoming } from "../exchange.ts";

/**
 * The CloudEvents webhook handshake. It needs no token, since it grants nothing: each event still needs one.
 * A browser's preflight lacks this header, and is refused.
 */
export function cloudEventsHandshake({ method, headers }: Incoming): Response | undefined {
  const origin = method === "OPTIONS" && headers.get("webhook-request-origin");
  if (!origin) return undefined;
  return new Response(null, {
    headers: { "Allow": "POST", "WebHook-Allowed-Origin": origin, "WebHook-Allowed-Rate": "*" },
  });
}
