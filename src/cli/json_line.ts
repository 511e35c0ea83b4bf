import { printable } from "../util/text.ts";

/** One line of JSON. It may hold a publisher's text. */
export function jsonLine(value: object): string {
  return `${printable(JSON.stringify(value))}\n`;
}
