import assert from "node:assert/strict";
import { systemClock as clock } from "../../src/util/clock.ts";
import { deliver } from "../../src/io/deliver.ts";
import { HttpSender } from "../../src/io/http.ts";

/** Delivers to a receiver that answers 200 and whose body outlasts the timeout. */
function deliverToEndlessReply(statusDecides: boolean) {
  const timeout = new AbortController();
  const body = new ReadableStream({
    type: "bytes",
    pull(stream) {
      timeout.abort(new Error("timed out"));
      stream.error(timeout.signal.reason);
    },
  });
  const http = new HttpSender([], () => Promise.resolve(new Response(body)));
  const request = { method: "POST", url: "http://127.0.0.1/", headers: [], statusDecides };
  return deliver(request, { http, clock }, timeout.signal);
}

Deno.test("a 2xx whose body never ends is a timeout for a trigger, and a delivery for an alert", async () => {
  await assert.rejects(deliverToEndlessReply(false), /timed out/);
  await deliverToEndlessReply(true);
});
