import { checkSpareDescriptor } from "./descriptors.ts";

/** bellhop itself ran short of something, so the failure says nothing about the other side. */
export class LocalFailure extends Error {}

/** Each by its code, and by the words that Linux and macOS have for it. */
const SHORTAGES: readonly (readonly [sign: RegExp, reason: string])[] = [
  [/\bE[MN]FILE\b|too many open files/i, "too many open files"],
  [/\bENOMEM\b|\bEAI_MEMORY\b|cannot allocate memory/i, "out of memory"],
  [/\bENOBUFS\b|no buffer space available/i, "no buffer space"],
  [/\bEAGAIN\b|resource temporarily unavailable/i, "too many processes"],
  [/\bEADDRNOTAVAIL\b|can(not|'t) assign requested address/i, "no free local port or address"],
];

/** What this machine ran short of, if that caused the error. Deno gives most of these no code. */
export function shortageOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  if (error instanceof LocalFailure) return error.message;
  const text = `${"code" in error ? error.code : ""} ${error.message.replace(/\w+:\/\/\S+/g, "")}`;
  return SHORTAGES.find(([sign]) => sign.test(text))?.[1] ?? shortageOf(error.cause);
}

/** Tries to open a descriptor, for when an error may hide that there was none. */
export function descriptorShortage(): string | undefined {
  try {
    checkSpareDescriptor();
    return undefined;
  } catch (error) {
    return shortageOf(error);
  }
}
