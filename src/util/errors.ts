/** An error written for users: its message and hint are safe to show and hold no secret. */
export class BellhopError extends Error {
  override name = "BellhopError";
  readonly hint: string | undefined;

  constructor(message: string, hint?: string) {
    super(message);
    this.hint = hint;
  }
}

/** The command line is wrong. Exit code 2. */
export class UsageError extends BellhopError {}

/** A notification, or the text that should hold one, is malformed. */
export class InputError extends BellhopError {}

/** Nothing goes by the name or the id that somebody gave. */
export class NotFound extends BellhopError {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The message of anything thrown, without the errno and system call that Deno appends. */
export function reasonOf(error: unknown): string {
  return messageOf(error).replace(/ \(os error \d+\).*$/s, "");
}
