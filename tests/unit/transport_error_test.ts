import assert from "node:assert/strict";
import { HttpSender } from "../../src/io/http.ts";
import { freePort, ROOT, Workspace } from "../support/bellhop.ts";
import { loopbackCertificate } from "../support/certificate.ts";
import { Receiver } from "../support/receiver.ts";

Deno.test("both transports give a failure the same kind", async () => {
  using space = new Workspace();
  await using untrusted = new Receiver([], { tls: await loopbackCertificate(space) });
  await using plain = new Receiver();
  using rude = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  (async () => {
    for await (using connection of rude) await connection.read(new Uint8Array(4096));
  })();
  const kinds = [
    [`http://127.0.0.1:${freePort()}`, "connection"],
    [`https://127.0.0.1:${plain.port}`, "connection"],
    [untrusted.url, "certificate"],
    [`http://127.0.0.1:${rude.addr.port}`, "reply"],
  ];
  const http = new HttpSender();
  for (const [url, kind] of kinds) {
    for (const fresh of [false, true]) {
      await assert.rejects(http.send({ method: "GET", url, headers: [], fresh }), { kind });
    }
  }
  http.close();
});

Deno.test("having no descriptor left is local trouble, even in a lookup", async () => {
  using space = new Workspace();
  await using server = new Receiver();
  space.write(
    "starve.js",
    `import { HttpSender } from "${ROOT}/src/io/http.ts";
    const http = new HttpSender();
    const get = (host, fresh) => http.send({ method: "GET", url: "http://" + host + ":${server.port}", headers: [], fresh });
    await (await get("127.0.0.1", true)).discard();
    await get("127.0.0.1", false);
    const held = [];
    for (const [host, fresh] of [["127.0.0.1", true], ["localhost", true], ["localhost", false]]) {
      try { for (;;) held.push(Deno.openSync("/dev/null")); } catch {}
      console.log(await get(host, fresh).catch((error) => error.kind));
    }
    Deno.exit();`,
  );
  const deno = `'${Deno.execPath()}' run -A --config '${ROOT}/deno.json'`;
  const { stdout, stderr } = await space.shell(`ulimit -n 200; ${deno} starve.js`);
  assert.equal(stdout, "local\nlocal\nlocal\n", stderr);
});
