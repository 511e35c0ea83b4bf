// The one registry of secrets, and the one redactor.
// A secret is never forgotten: work that began before a reload may still quote the old one.
import { decodeText } from "../util/charset.ts";
import { type Decoded, decoded, ENCODINGS, percentDecoded, type Span } from "../util/encodings.ts";
import { utf8 } from "../util/text.ts";

export const MASK = "***";

// Masking anything shorter would garble ordinary words.
const SHORTEST_SECRET = 6;
// A shorter part of a URL is more likely a word than a token.
const SHORTEST_URL_TOKEN = 12;
// One encoding inside another, such as a percent-encoded URL in JSON.
const NESTING = 2;
// The most that those add to a character: three bytes, each percent-encoded twice.
const MAX_GROWTH = 15;

const secrets = new Set<string>();
/** By their first characters, so that a search takes no longer for there being many secrets. */
const lengths = new Map<string, Set<number>>();
/** By `pairAt` a secret's start. Most places in a text are ruled out here, with no string made. */
const mayStart = new Uint8Array(0x10000);
let longest = 0;

function pairAt(text: string, at: number): number {
  return (text.charCodeAt(at) << 8 ^ text.charCodeAt(at + 1)) & 0xffff;
}

function add(secret: string): void {
  if (secret.length < SHORTEST_SECRET) return;
  // A form writes a space as +. Servers read a header's UTF-8 as Latin-1, and shells escape it byte by byte.
  // A reply that is UTF-8 and calls itself Latin-1 is read as Windows-1252.
  const bytes = utf8(secret);
  const misread = bytes.length > secret.length
    ? [Buffer.from(bytes).toString("latin1"), decodeText(bytes, "latin1")!]
    : [];
  for (const spelling of [secret, secret.replaceAll(" ", "+"), ...misread]) {
    const start = spelling.slice(0, SHORTEST_SECRET);
    secrets.add(spelling);
    mayStart[pairAt(spelling, 0)] = 1;
    lengths.set(start, (lengths.get(start) ?? new Set<number>()).add(spelling.length));
    longest = Math.max(longest, spelling.length);
  }
}

/** Registers a login, as itself and as a Basic header spells it. */
export function registerLogin(username: string, password: string): void {
  // A name without a password is a token.
  add(password || username);
  if (password) add(`${username}:${password}`);
  add(Buffer.from(`${username}:${password}`).toString("base64"));
}

/** Registers the parts of a path or a query that look like tokens. */
export function registerUrlTokens(rest: string): void {
  for (const part of rest.split(/[/?#]|&/).map((part) => part.replace(/^[\w.-]+=(?=[^=])/, ""))) {
    if (part.length >= SHORTEST_URL_TOKEN) [part, percentDecoded(part)].forEach(add);
  }
}

function registerInUrl({ username, password, pathname, search }: URL): void {
  if (username || password) registerLogin(percentDecoded(username), percentDecoded(password));
  registerUrlTokens(pathname + search);
}

/** Registers a secret, and the parts of it that get quoted alone: those of a URL, or what follows `Bearer`. */
export function registerSecret(written: string): void {
  const secret = written.trim();
  add(secret);
  const [, scheme, credential = ""] = /^(whsec_|\w+ +)(\S+)$/.exec(secret) ?? [];
  add(credential);
  if (/^basic /i.test(scheme)) {
    const [, username, password] = /^([^:]*):(.*)$/.exec(Buffer.from(credential, "base64").toString()) ?? [];
    if (username !== undefined) registerLogin(username, password);
  }
  const url = URL.parse(secret);
  if (!url?.host) return;
  for (const part of [url.href, url.pathname + url.search, url.pathname]) {
    [part, percentDecoded(part)].forEach(add);
  }
  registerInUrl(url);
  registerSecretsIn(url.search);
}

const SECRET_NAME = "(?:key|token|secret|password|passwd|authorization|signature)";
/** A value under a name such as `routing_key` or `token`. The second group is the value. */
export const NAMED_SECRET = new RegExp(
  String.raw`(${SECRET_NAME}"?\s*[:=]\s*["']?(?:Bearer |Basic )?|Bearer )([^\s"'&,}$\\;)]+)`,
  "gi",
);
const SECRET_VARIABLE = new RegExp(`(?:${SECRET_NAME}|_pass)$`, "i");
// The `\b` keeps a long word from taking quadratic time.
const ANY_URL = /\b\w+:\/\/\S+/g;

/** Registers what a command or a body spells out: named secrets, and the logins and tokens in URLs. */
export function registerSecretsIn(text: string): void {
  for (const [, , secret] of text.matchAll(NAMED_SECRET)) add(secret);
  for (const [written] of text.matchAll(ANY_URL)) {
    const url = URL.parse(written.replace(/["\\].*|'.*|[);|,]$/, ""));
    if (url) registerInUrl(url);
  }
}

/** Registers the variables that are named like secrets, and the logins in URLs such as a proxy's. */
export function registerVariables(variables: Record<string, string>): void {
  for (const [name, value] of Object.entries(variables)) {
    if (SECRET_VARIABLE.test(name)) registerSecret(value);
    else if (value.includes("@")) registerSecretsIn(value);
  }
}

const PUBLIC_HEADERS = new Set(["content-type", "user-agent", "accept", "host"]);

export function isSecretHeader(name: string): boolean {
  return !PUBLIC_HEADERS.has(name.toLowerCase());
}

/** The most bytes that one secret can take up, however it is encoded. */
export function longestSecretBytes(): number {
  return longest * MAX_GROWTH;
}

function nextStart(text: string, from: number): number {
  for (let at = from; at <= text.length - SHORTEST_SECRET; at++) if (mayStart[pairAt(text, at)]) return at;
  return -1;
}

function findSecrets(view: Decoded, nesting: number, found: Span[]): Span[] {
  const { text } = view;
  for (let at = nextStart(text, 0); at >= 0; at = nextStart(text, at + 1)) {
    for (const length of lengths.get(text.slice(at, at + SHORTEST_SECRET)) ?? []) {
      const fits = at + length <= text.length;
      if (fits && secrets.has(text.slice(at, at + length))) found.push(view.source([at, at + length]));
    }
  }
  for (const encoding of nesting > 0 ? ENCODINGS : []) {
    const inner = decoded(view, encoding);
    if (inner) findSecrets(inner, nesting - 1, found);
  }
  return found;
}

/**
 * Masks every secret in text that somebody else wrote. Call it before the text is shortened.
 * The result starts at index `from`, with a mask if a secret lies across that.
 */
export function redact(text: string, from = 0): string {
  if (secrets.size === 0) return text.slice(from);
  const spans = findSecrets({ text, source: (span) => span }, NESTING, []);
  let [shown, at] = ["", from];
  for (const [start, end] of spans.sort((left, right) => left[0] - right[0])) {
    if (end <= at) continue;
    // Secrets that overlap share a mask.
    if (start >= at || shown === "") shown += text.slice(at, start) + MASK;
    at = end;
  }
  return shown + text.slice(at);
}

/** As `redact`, for errors that may quote a URL that nobody configured, such as a redirect's. */
export function redactWithUrls(text: string): string {
  return redact(text.replace(ANY_URL, "<url>"));
}
