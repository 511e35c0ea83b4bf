import assert from "node:assert/strict";
import { Workspace } from "../support/bellhop.ts";
import { loopbackCertificate } from "../support/certificate.ts";
import {
  assertFailed,
  assertHides,
  assertSucceeded,
  dispatch,
  MARS,
  MARS_JSON,
} from "../support/dispatch.ts";
import { sampleOnce } from "../support/probes.ts";
import { startProxy } from "../support/proxy.ts";
import { Receiver } from "../support/receiver.ts";

const LOGIN = new RegExp(`^proxy-authorization: Basic ${btoa("me:hunter@2")}$`, "im");

for (const scheme of ["http", "https"]) {
  Deno.test(`an ${scheme} proxy gets its password, and the receiver does not`, async () => {
    using space = new Workspace();
    const tls = await loopbackCertificate(space);
    await using receiver = new Receiver([], { tls });
    using proxy = await startProxy(receiver.port, scheme === "https" ? tls : undefined);
    const env = { HTTPS_PROXY: `${scheme}://me:hunter%402@${proxy.address}`, DENO_CERT: "ca.pem" };
    const triggers = [{ type: "webhook", url: `${receiver.url}/in?a=1`, headers: { "X-Name": "Zoë ☃" } }];
    assertSucceeded(await dispatch(triggers, [MARS], { space, env }));
    assert.equal(await sampleOnce(space, { url: receiver.url }, env), "");
    assert.deepEqual(proxy.requests.map((head) => LOGIN.test(head)), [true, true]);
    assert.deepEqual(receiver.requests.map(({ headers }) => "proxy-authorization" in headers), [
      false,
      false,
    ]);
    const [{ path, body, headers }] = receiver.requests;
    const name = Buffer.from(headers["x-name"], "latin1").toString();
    assert.deepEqual([path, body, name], ["/in?a=1", MARS_JSON, "Zoë ☃"]);

    receiver.script.push(new Response("no such field", { status: 400 }));
    assertFailed(await dispatch(triggers, [MARS], { space, env }), "status=400 body_tail=no such field");
    proxy.status = 407;
    const refused = await dispatch(triggers, [MARS], { space, env });
    assertFailed(refused, "the proxy wants a valid user and password");
    assertHides(refused, "hunter");
  });
}

Deno.test("a plain request is handed to the proxy with its password", async () => {
  await using receiver = new Receiver();
  using proxy = await startProxy(receiver.port);
  const env = { http_proxy: `me:hunter%402@${proxy.address}` };
  assertSucceeded(await dispatch([{ type: "webhook", url: `${receiver.url}/in` }], [MARS], { env }));
  assert.ok(proxy.requests[0].startsWith(`POST ${receiver.url}/in `));
  assert.match(proxy.requests[0], LOGIN);
  assert.deepEqual(receiver.bodies, [MARS_JSON]);
});

Deno.test("a sample takes the same route as a trigger", async () => {
  using space = new Workspace();
  await using receiver = new Receiver();
  using proxy = await startProxy(receiver.port);
  const [HTTP_PROXY, byName] = [`http://${proxy.address}`, `http://localhost:${receiver.port}`];
  const routes: [env: Record<string, string>, proxied: boolean, url?: string][] = [
    [{ HTTPS_PROXY: HTTP_PROXY }, false],
    [{ all_proxy: `socks5://${proxy.address}` }, true],
    [{ HTTP_PROXY, NO_PROXY: "a.example, 127.0.0.0/8" }, false],
    [{ HTTP_PROXY, no_proxy: "*" }, false, byName],
    [{ HTTP_PROXY, no_proxy: "*" }, true],
    [{ HTTP_PROXY, NO_PROXY: "LOCALHOST" }, true, byName],
    [{ HTTP_PROXY, NO_PROXY: ".localhost" }, false, byName],
    [{ HTTP_PROXY, NO_PROXY: "host,127.0.0.1" }, true, byName],
  ];
  for (const [env, proxied, url = receiver.url] of routes) {
    assertSucceeded(await dispatch([{ type: "webhook", url }], [MARS], { env }));
    const byTrigger = proxy.requests.splice(0).length;
    assert.equal(await sampleOnce(space, { url }, env), "");
    assert.deepEqual([byTrigger, proxy.requests.splice(0).length], [+proxied, +proxied], JSON.stringify(env));
  }
});

Deno.test("a proxy URL with port 99999 is an error, and no fault of the pod", async () => {
  using space = new Workspace();
  await using receiver = new Receiver();
  const env = { HTTP_PROXY: "http://me:hunter2@127.0.0.1:99999" };
  const sent = await dispatch([{ type: "webhook", url: receiver.url }], [MARS], { space, env });
  assertFailed(sent, /<transport error> HTTP_PROXY must be a proxy's URL/);
  assertHides(sent, "hunter2");
  const checked = await space.run(["check", "listeners.yaml"], { env });
  assert.match(checked.stderr, /HTTP_PROXY.* must be a proxy's URL/);
  assert.equal(checked.code, 1);
  await sampleOnce(space, { url: receiver.url }, env);
  const { stdout, stderr } = await space.run(["--config", "sample.yaml", "probe", "--json"], { env });
  assert.match(stdout + stderr, /HTTP_PROXY must be/);
  assert.doesNotMatch(stdout, /unhealthy/);
  assert.deepEqual(receiver.requests, []);
});
