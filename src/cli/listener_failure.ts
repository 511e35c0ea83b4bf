import { plural } from "../util/text.ts";
import { TriggerFailed } from "../delivery/trigger_failed.ts";
import { sayError } from "./stderr.ts";

/** Reports, in Aviso's form, why a listener ended. */
export function sayListenerFailed(name: string, error: unknown, othersContinue: boolean): void {
  const notes = error instanceof TriggerFailed
    ? [`Stopped at sequence ${error.sequence}, after ${plural(error.attempts, "attempt")}.`]
    : [];
  if (othersContinue) notes.push("Other listeners continue.");
  sayError(`Error in listener ${name}`, error, ...notes);
}
