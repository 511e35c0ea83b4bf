// One suite for the real server and for the stand-in, so that the other tests can trust the stand-in.
import { BELLHOP_CASES } from "./bellhop.ts";
import { REQUEST_CASES } from "./requests.ts";
import { STREAM_CASES } from "./streams.ts";
import type { Subject } from "./wire.ts";

export function conformanceSuite(server: string, subject: Subject): void {
  for (const [name, run] of Object.entries({ ...STREAM_CASES, ...REQUEST_CASES, ...BELLHOP_CASES })) {
    Deno.test(`${server}: ${name}`, () => run(subject));
  }
}
