import { hash, timingSafeEqual } from "node:crypto";
import { type HttpSettings, isExposed } from "../config/http.ts";
import { isLoopback } from "../util/host.ts";
import { type Incoming, wantsPage } from "./exchange.ts";
import { Refusal } from "./refusal.ts";

/** Takes the same time wherever the two differ, and whatever their lengths. */
export function isSameSecret(given: string, expected: string): boolean {
  return timingSafeEqual(hash("sha256", given, "buffer"), hash("sha256", expected, "buffer"));
}

/** The Bearer token or the Basic password in an `Authorization` header. Empty if there is none. */
export function authorizationToken(header: string): string {
  const [, scheme = "", value = ""] = /^(bearer|basic) +(\S+)$/i.exec(header) ?? [];
  return scheme.toLowerCase() === "basic"
    ? Buffer.from(value, "base64").toString().replace(/^[^:]*:/, "")
    : value;
}

function holds({ headers }: Incoming, token: string | undefined): boolean {
  return token !== undefined && isSameSecret(authorizationToken(headers.get("authorization") ?? ""), token);
}

export function holdsBearer(request: Incoming, { token, admin_token }: HttpSettings): boolean {
  return /^bearer /i.test(request.headers.get("authorization") ?? "") &&
    (holds(request, token) || holds(request, admin_token));
}

/** Makes the guard of the routes that `http.token` opens. */
export function tokenGuard(settings: HttpSettings): (request: Incoming) => void {
  const { token, admin_token } = settings;
  const isOpen = token === undefined && !isExposed(settings);
  return (request) => {
    if (holds(request, token) || holds(request, admin_token)) return;
    if (isOpen) return checkLoopbackHost(request);
    throw new Refusal(401, "UNAUTHORIZED", "the token is missing or wrong");
  };
}

/** Whether a request that has reached a route may use all the others too. */
export function isAdmin(request: Incoming, { token, admin_token }: HttpSettings): boolean {
  return admin_token === undefined ? token === undefined : holds(request, admin_token);
}

export function checkAdmin(request: Incoming, settings: HttpSettings): void {
  if (isAdmin(request, settings)) return;
  if (settings.admin_token === undefined) {
    throw new Refusal(403, "FORBIDDEN", "this takes http.admin_token, which is not set in the config");
  }
  // Only a 401 makes a browser ask for another password.
  if (holds(request, settings.token) && !wantsPage(request)) {
    throw new Refusal(403, "FORBIDDEN", "this takes http.admin_token, and not http.token");
  }
  throw new Refusal(401, "UNAUTHORIZED", "this takes http.admin_token, which is missing or wrong");
}

function hostOf(url: string): string | undefined {
  return URL.parse(url)?.host;
}

/** Refuses what a foreign page made a browser send. Following a link to a page of ours is fine. */
export function checkNotForeign({ headers, method }: Incoming, isPage: () => boolean): void {
  const site = headers.get("sec-fetch-site");
  // Over plain http a browser sends no Sec-Fetch headers, except to loopback.
  const sender = headers.get("origin") ?? headers.get("referer");
  const isForeign = site
    ? site !== "same-origin" && site !== "none"
    : sender !== null && hostOf(sender) !== hostOf(`http://${headers.get("host")}`);
  if (!isForeign) return;
  const isLink = method === "GET" && !headers.has("origin") &&
    (headers.get("sec-fetch-dest") ?? "document") === "document" && isPage();
  if (!isLink) throw new Refusal(403, "FORBIDDEN", "requests from other web pages are refused");
}

/** A foreign page can point its own name at loopback, and then passes for one of ours. */
function checkLoopbackHost({ headers }: Incoming): void {
  const host = headers.get("host");
  if (
    host === null || /^127\.0\.0\.1:\d+$/.test(host) ||
    isLoopback(URL.parse(`http://${host}`)?.hostname ?? "")
  ) return;
  throw new Refusal(403, "FORBIDDEN", "without http.token, the Host header must name loopback");
}
