import { sha256 } from "../../util/hash.ts";
import { type Reader, readerKey } from "../store.ts";

// The server hangs up on a client that sends a long subject.
const LONGEST_TOKEN = 256;

/** Any text as one token of a subject or a key. */
export function token(text: string): string {
  const spelled = text.replace(/[^\w-]/g, (unit) => `=${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return spelled.length > LONGEST_TOKEN ? `==${sha256(spelled)}` : spelled || "=";
}

export function eventSubject(installation: string, event: string): string {
  return `${installation}.events.${token(event)}`;
}

export function allEvents(installation: string): string {
  return `${installation}.events.>`;
}

export function consumerName(reader: Reader): string {
  const name = reader.name.replace(/[^\w-]/g, "_").slice(0, 32);
  return `${name}-${sha256(readerKey(reader)).slice(0, 12)}`;
}
