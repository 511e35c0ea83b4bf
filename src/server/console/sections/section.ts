import { type Card, number, type Tone } from "../parts.ts";

/** A line of the banner, and where it leads. */
export interface Finding {
  readonly text: string;
  readonly href?: string;
}

/** A card on the front page. */
export interface Section extends Card {
  /** `bad` comes first, and then `warn`. */
  readonly urgency: Tone;
  readonly findings?: readonly Finding[];
}

const MOST_NAMED = 3;

/** Names the first few, and counts the others. */
export function firstFew(findings: readonly Finding[], rest: string, href: string): Finding[] {
  if (findings.length <= MOST_NAMED + 1) return [...findings];
  const text = `${number(findings.length - MOST_NAMED)} more ${rest}`;
  return [...findings.slice(0, MOST_NAMED), { text, href }];
}
