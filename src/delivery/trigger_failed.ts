import type { Sequence } from "../model/notification.ts";
import { BellhopError } from "../util/errors.ts";

interface FailureDetails {
  index: number;
  sequence: Sequence;
  attempts: number;
  status?: number;
  hint?: string;
  cause?: unknown;
}

/** A required trigger failed and has no attempts left. Neither the message nor the hint holds a secret. */
export class TriggerFailed extends BellhopError {
  override name = "TriggerFailed";
  /** The trigger's place in its list, from 0. */
  readonly index: number;
  /** The sequence of the notification that it failed for. */
  readonly sequence: Sequence;
  /** How many attempts were made. */
  readonly attempts: number;
  /** The HTTP status of the last reply, if there was one. */
  readonly status: number | undefined;

  constructor(message: string, details: FailureDetails) {
    super(message, details.hint);
    this.index = details.index;
    this.sequence = details.sequence;
    this.attempts = details.attempts;
    this.status = details.status;
    if (details.cause !== undefined) this.cause = details.cause;
  }
}
