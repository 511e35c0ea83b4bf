import assert from "node:assert/strict";
import { Workspace } from "../support/bellhop.ts";
import { loopbackCertificate, selfSignedCertificate } from "../support/certificate.ts";
import { assertFailed, assertSucceeded, dispatch, MARS, MARS_JSON } from "../support/dispatch.ts";
import { sampleOnce } from "../support/probes.ts";
import { Receiver } from "../support/receiver.ts";

Deno.test("a default openssl certificate in the CA bundle is trusted", async () => {
  using space = new Workspace();
  await using receiver = new Receiver([], { tls: await selfSignedCertificate(space, "own") });
  await selfSignedCertificate(space, "other");
  const url = `https://localhost:${receiver.port}`;
  const args = ["--ca-bundle", "other.pem", "--ca-bundle", "own.pem"];
  assertSucceeded(await dispatch([{ type: "webhook", url }], [MARS, MARS], { space, args }));
  assert.deepEqual(receiver.bodies, [MARS_JSON, MARS_JSON]);
  assert.equal(await sampleOnce(space, { url }, {}, { tls: { ca_bundle: ["own.pem"] } }), "");
});

Deno.test("a trigger and a sample say in plain words why a certificate is refused", async () => {
  using space = new Workspace();
  const issued = await loopbackCertificate(space);
  const own = await selfSignedCertificate(space, "own");
  const old = await selfSignedCertificate(space, "old", { expired: true });
  const cases = [
    [issued, "127.0.0.1", "own.pem", /its issuer is unknown: .*tls\.ca_bundle/],
    [issued, "localhost", "ca.pem", /it is for another host name/],
    [own, "localhost", "old.pem", /its issuer is unknown: .*tls\.ca_bundle/],
    [own, "127.0.0.1", "own.pem", /it is for another host name/],
    [old, "localhost", "old.pem", /it has expired/],
  ] as const;
  for (const [tls, host, bundle, words] of cases) {
    await using receiver = new Receiver([], { tls });
    const url = `https://${host}:${receiver.port}`;
    const args = ["--ca-bundle", bundle];
    assertFailed(await dispatch([{ type: "webhook", url }], [MARS], { space, args }), words);
    assert.match(await sampleOnce(space, { url }, {}, { tls: { ca_bundle: [bundle] } }), words);
    assert.deepEqual(receiver.requests, []);
  }
});

Deno.test("a sample trusts the system's roots and DENO_CERT, and heeds DENO_TLS_CA_STORE", async () => {
  using space = new Workspace();
  await using receiver = new Receiver([], { tls: await loopbackCertificate(space) });
  await selfSignedCertificate(space, "other");
  const [get, SSL_CERT_FILE] = [{ url: receiver.url }, space.path("ca.pem")];
  const bundle = { tls: { ca_bundle: ["other.pem"] } };
  assert.equal(await sampleOnce(space, get, { SSL_CERT_FILE }), "");
  assert.equal(await sampleOnce(space, get, { SSL_CERT_FILE }, bundle), "");
  assert.equal(await sampleOnce(space, get, { DENO_CERT: "ca.pem" }, bundle), "");
  assert.match(
    await sampleOnce(space, get, { SSL_CERT_FILE, DENO_TLS_CA_STORE: "mozilla" }),
    /issuer is unknown/,
  );
});
