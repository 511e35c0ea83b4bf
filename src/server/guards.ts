import { createHmac, hash, timingSafeEqual } from "node:crypto";
import type { Hook } from "../config/http.ts";
import { isLoopback } from "../util/host.ts";
import { standardWebhook } from "../io/signature.ts";
import type { Incoming, RequestHeaders } from "./exchange.ts";
import { Refusal } from "./refusal.ts";

/** Takes the same time wherever the two differ, and whatever their lengths. */
function isSameSecret(given: string, expected: string): boolean {
  return timingSafeEqual(hash("sha256", given, "buffer"), hash("sha256", expected, "buffer"));
}

export function checkToken({ headers }: Incoming, token: string): void {
  const [, scheme = "", value = ""] = /^(bearer|basic) +(\S+)$/i.exec(headers.get("authorization") ?? "") ??
    [];
  const given = scheme.toLowerCase() === "basic"
    ? Buffer.from(value, "base64").toString().replace(/^[^:]*:/, "")
    : value;
  if (!isSameSecret(given, token)) throw new Refusal(401, "UNAUTHORIZED", "the token is missing or wrong");
}

function hostOf(url: string): string | undefined {
  return URL.parse(url)?.host;
}

/** Refuses what a foreign page made a browser send. Following a link to the status page is fine. */
export function checkNotForeign({ headers, method }: Incoming, isPage: boolean): void {
  const site = headers.get("sec-fetch-site");
  // Over plain http a browser sends no Sec-Fetch headers, except to loopback.
  const sender = headers.get("origin") ?? headers.get("referer");
  const isForeign = site
    ? site !== "same-origin" && site !== "none"
    : sender !== null && hostOf(sender) !== hostOf(`http://${headers.get("host")}`);
  const isLink = isPage && method === "GET" && !headers.has("origin") &&
    (headers.get("sec-fetch-dest") ?? "document") === "document";
  if (isForeign && !isLink) throw new Refusal(403, "FORBIDDEN", "requests from other web pages are refused");
}

/** A foreign page can point its own name at loopback, and then passes for one of ours. */
export function checkLoopbackHost({ headers }: Incoming): void {
  const host = headers.get("host");
  if (
    host === null || /^127\.0\.0\.1:\d+$/.test(host) ||
    isLoopback(URL.parse(`http://${host}`)?.hostname ?? "")
  ) return;
  throw new Refusal(403, "FORBIDDEN", "without http.token, the Host header must name loopback");
}

export function standardHeader(
  headers: RequestHeaders,
  name: "id" | "timestamp" | "signature",
): string | null {
  return headers.get(`webhook-${name}`) ?? headers.get(`svix-${name}`);
}

async function isSigned(
  { scheme, secret }: NonNullable<Hook["verify"]>,
  headers: RequestHeaders,
  body: Uint8Array,
): Promise<boolean> {
  if (scheme === "github") {
    const expected = `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
    return isSameSecret(headers.get("x-hub-signature-256") ?? "", expected);
  }
  const names = ["id", "timestamp", "signature"] as const;
  const signed = Object.fromEntries(
    names.map((name) => [`webhook-${name}`, standardHeader(headers, name) ?? ""]),
  );
  const verifier = await standardWebhook(secret);
  try {
    verifier.verify(body, signed, { jsonParse: false });
    return true;
  } catch {
    return false;
  }
}

export async function checkSignature(
  verify: NonNullable<Hook["verify"]>,
  headers: RequestHeaders,
  body: Uint8Array,
): Promise<void> {
  if (await isSigned(verify, headers, body)) return;
  throw new Refusal(401, "UNAUTHORIZED", "the signature is missing, wrong or too old");
}
