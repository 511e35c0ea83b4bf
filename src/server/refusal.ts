import { SECOND } from "../util/duration.ts";
import { BellhopError, InputError, reasonOf } from "../util/errors.ts";
import type { Log } from "../util/log.ts";
import type { Runtime } from "../io/runtime.ts";
import { EntryTooLarge, JournalUnavailable } from "../store/store.ts";

/** A request that we do not take. `code` is a stable name for why. */
export class Refusal extends BellhopError {
  constructor(readonly status: number, readonly code: string, message: string) {
    super(message);
  }
}

/** Gives the bad input that `work` finds a code of its own. */
export function refusedAs<Result>(code: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof InputError ? new Refusal(400, code, error.message) : error;
  }
}

const HEADERS: Record<number, Record<string, string>> = {
  401: { "WWW-Authenticate": 'Basic realm="bellhop", charset="UTF-8"' },
  // What is left of the body is not going to be read.
  408: { "Connection": "close" },
  413: { "Connection": "close" },
  503: { "Retry-After": "5" },
};

/** An outage fails every request the same way, and that is worth one line now and then. */
export function withoutRepeats({ log, clock }: Pick<Runtime, "clock" | "log">): Log {
  let last = { message: "", at: -Infinity };
  return (level, event, message) => {
    if (message === last.message && clock.elapsed() - last.at < 10 * SECOND) return;
    last = { message, at: clock.elapsed() };
    log(level, event, message);
  };
}

function asRefusal(error: unknown, log: Log): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof InputError) return new Refusal(400, "INVALID_REQUEST", error.message);
  if (error instanceof EntryTooLarge) return new Refusal(413, "PAYLOAD_TOO_LARGE", error.message);
  // The reason may name a path or a server, which is for the operator.
  log("error", "http.request.failed", reasonOf(error));
  return error instanceof JournalUnavailable
    ? new Refusal(503, "SERVICE_UNAVAILABLE", "the journal cannot store this now; send it again later")
    : new Refusal(500, "INTERNAL_ERROR", "the request failed; bellhop's log says why");
}

/** Every route answers errors in the shape of Aviso's. */
export function errorReply(error: unknown, log: Log): Response {
  const { status, code, message } = asRefusal(error, log);
  const request_id = crypto.randomUUID();
  const title = code.toLowerCase().replaceAll("_", " ").replace(/\b\w/g, (letter) => letter.toUpperCase());
  const body = { code, ...status === 400 && { details: message }, error: title, message, request_id };
  return Response.json(body, { status, headers: { "X-Request-ID": request_id, ...HEADERS[status] } });
}
