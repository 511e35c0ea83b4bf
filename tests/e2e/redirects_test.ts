import assert from "node:assert/strict";
import { assertFailed, assertSucceeded, dispatch, MARS_JSON } from "../support/dispatch.ts";
import { Receiver } from "../support/receiver.ts";

const redirect = (status: number, location = "/new") => () =>
  new Response(null, { status, headers: { location } });

for (const status of [301, 302]) {
  Deno.test(`a ${status} in answer to a POST is a failure, not an empty GET`, async () => {
    await using receiver = new Receiver([redirect(status)]);
    const result = await dispatch([{ type: "webhook", url: receiver.url }]);
    assertFailed(result, new RegExp(`status=${status} body_tail=<empty>\n  Hint: .*follow_redirects: true`));
    assert.equal(receiver.requests.length, 1);
  });
}

const FOLLOWED = [
  { status: 307, keys: {}, then: ["POST", MARS_JSON] },
  { status: 308, keys: { method: "PUT" }, then: ["PUT", MARS_JSON] },
  { status: 303, keys: {}, then: ["GET", ""] },
  { status: 301, keys: { method: "GET" }, then: ["GET", ""] },
  { status: 302, keys: { follow_redirects: true }, then: ["GET", ""] },
];
for (const { status, keys, then } of FOLLOWED) {
  Deno.test(`a ${status} with ${JSON.stringify(keys)} is followed by a ${then[0]}`, async () => {
    await using receiver = new Receiver([redirect(status)]);
    assertSucceeded(
      await dispatch([{ type: "webhook", url: receiver.url, headers: { "X-Key": "k" }, ...keys }]),
    );
    const { path, method, body, headers } = receiver.requests[1];
    assert.deepEqual([path, headers["x-key"], method, body], ["/new", "k", ...then]);
  });
}

Deno.test("configured headers do not cross origins", async () => {
  await using other = new Receiver();
  await using first = new Receiver([redirect(307, other.url)]);
  const headers = { "Authorization": "Bearer k", "X-Key": "k" };
  assertSucceeded(await dispatch([{ type: "webhook", url: first.url, headers }]));
  const [{ headers: got, body }] = other.requests;
  assert.deepEqual([got.authorization, got["x-key"], got["content-type"], body], [
    undefined,
    undefined,
    "application/json",
    MARS_JSON,
  ]);
});

Deno.test("a redirect loop ends", async () => {
  await using receiver = new Receiver();
  receiver.otherwise = redirect(307);
  assertFailed(await dispatch([{ type: "webhook", url: receiver.url }]), "more than 10 redirects");
  assert.equal(receiver.requests.length, 11);
});

Deno.test("a redirect away from HTTP is blamed on the receiver", async () => {
  await using receiver = new Receiver([redirect(307, "data:text/plain,ok")]);
  assertFailed(
    await dispatch([{ type: "webhook", url: receiver.url }]),
    "<transport error> redirected to something that is not",
  );
});

const sign = { secret: btoa("twenty-four secret bytes") };

Deno.test("a signed request is not repeated at another origin", async () => {
  await using other = new Receiver();
  for (const [status, method] of [[307, "POST"], [308, "POST"], [302, "GET"]] as const) {
    await using first = new Receiver([redirect(307), redirect(status, other.url)]);
    const result = await dispatch([{ type: "webhook", url: first.url, method, sign }]);
    assertFailed(result, `a ${status} leads to another origin`);
    assert.match(first.requests[1].headers["webhook-signature"], /^v1,/);
  }
  assert.deepEqual(other.requests, []);
});

Deno.test("a 303 says that a signed request was taken, so it may lead anywhere", async () => {
  await using other = new Receiver();
  await using first = new Receiver([redirect(303, other.url)]);
  assertSucceeded(await dispatch([{ type: "webhook", url: first.url, sign }]));
  assert.deepEqual(other.bodies, [""]);
});
