// Charsets in what bellhop sends, and in the replies that it reads.
import assert from "node:assert/strict";
import { until } from "../support/bellhop.ts";
import { assertFailed, assertHides, assertSucceeded, dispatch, withPayload } from "../support/dispatch.ts";
import { Site } from "../support/probes.ts";
import { Receiver } from "../support/receiver.ts";

const reply = (body: Uint8Array, charset: string, status = 200) =>
  new Response(body, { status, headers: { "content-type": `text/plain; charset=${charset}` } });

/** Records each body with one character for each byte. */
function byteReceiver() {
  const bodies: string[] = [];
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    bodies.push(Buffer.from(await request.bytes()).toString("latin1"));
    return new Response();
  });
  return {
    bodies,
    url: `http://127.0.0.1:${server.addr.port}`,
    [Symbol.asyncDispose]: () => server.shutdown(),
  };
}

const webhook = (url: string, type: string, body_template: string) => (
  { type: "webhook", url, headers: { "Content-Type": type }, body_template }
);
const CITY = "{{ notification.payload.city }}";
const input = [withPayload({ city: "Köln", price: "5 €", word: "テスト" })];

Deno.test("a trigger's body is in the charset that its Content-Type declares", async () => {
  await using receiver = byteReceiver();
  const cases = [
    ["text/plain; charset=ISO-8859-1", CITY, "K\xf6ln"],
    ["text/plain; charset=UTF-8", CITY, "K\xc3\xb6ln"],
    ["text/plain; charset=utf-16be", CITY, "\0K\0\xf6\0l\0n"],
    ["text/plain; charset=windows-1252", "{{ notification.payload.price }}\n", "5 \x80\n"],
    ["text/plain; charset=Shift_JIS", "{{ notification.payload.word }}", "\x83e\x83X\x83g"],
    ["text/plain; charset=Big5", "十", "\xa4\x51"],
    ["text/plain; charset=GB18030", "ö😀", "\x81\x30\x8b\x32\x94\x39\xfc\x36"],
    ["text/plain; charset=EUC-JP", "ö", "\x8f\xab\xd3"],
    ["text/plain; charset=cp850", CITY, "K\x94ln"],
    ["text/plain; charset=utf-32be", "a", "\0\0\0a"],
    ["text/plain; charset=unheard-of", "plain\r\n", "plain\r\n"],
    ["application/x-www-form-urlencoded; charset=latin1", `city=${CITY}`, "city=K%F6ln"],
    ["application/json; charset=latin1", `["${CITY} €😀"]`, '["K\xf6ln \\u20ac\\ud83d\\ude00"]'],
  ];
  assertSucceeded(await dispatch(cases.map(([type, body]) => webhook(receiver.url, type, body)), input));
  assert.deepEqual(receiver.bodies, cases.map(([, , sent]) => sent));

  const lacking = webhook(receiver.url, "text/plain; charset=iso-8859-1", "{{ notification.payload.price }}");
  assertFailed(await dispatch([lacking], input), "iso-8859-1 has no character U+20AC");
  assertFailed(
    await dispatch([webhook(receiver.url, "text/plain; charset=unheard-of", CITY)], input),
    "is unknown",
  );
  const form = webhook(receiver.url, "application/x-www-form-urlencoded; charset=latin1", `city=${CITY}`);
  const preview = await dispatch([form], input, { args: ["--dry-run"] });
  assertSucceeded(preview);
  assert.match(preview.stdout, /city=K%F6ln/);
  assert.equal(receiver.bodies.length, cases.length);
});

Deno.test("a reply is quoted in its charset, and a wrong label uncovers no secret", async () => {
  const secret = "päss€wörd-s3cr3t";
  await using receiver = new Receiver([
    reply(Buffer.from("ungültig", "latin1"), "iso-8859-1", 400),
    reply(Buffer.from(`größer ${secret}`, "utf16le"), "utf-16le", 400),
    reply(Buffer.from(`wrong ${secret}`), "iso-8859-1", 400),
  ]);
  const trigger = { ...webhook(receiver.url, "text/plain", "{{ env.KEY }}"), required: false };
  const result = await dispatch([trigger, trigger, trigger], input, { env: { KEY: secret } });
  assert.match(result.stderr, /ungültig.*größer \*\*\*.*wrong \*\*\*/s);
  assertHides(result, "s3cr3t");
});

Deno.test("a probe searches a page in its charset, and as UTF-8", async () => {
  await using site = new Site();
  await using page = new Receiver();
  site.configure({ probes: { liveness: { http_get: { url: page.url, body_contains: "läuft" } } } });
  for (
    const [text, encoding, passes] of [["läuft", "latin1", true], ["läuft", "utf8", true], [
      "löuft",
      "latin1",
      false,
    ]]
  ) {
    page.otherwise = () => reply(Buffer.from(text, encoding), "iso-8859-1");
    const { stdout, stderr } = await site.run(["probe"]);
    assert.equal(!(stdout + stderr).includes("lacks the expected text"), passes, stdout + stderr);
  }
});

Deno.test("a ping's reason is read in its charset, and an alert is sent in its own", async () => {
  await using site = new Site();
  await using receiver = byteReceiver();
  const failure = { url: receiver.url, headers: { "Content-Type": "application/json; charset=latin1" } };
  site.configure({ probes: { liveness: { heartbeat: { every: "1h" } } }, on_probe: { failure } });
  await site.listen();
  const headers = { "content-type": "text/plain; charset=latin1" };
  await (await fetch(`${site.url}/ping/shop/api/fail`, {
    method: "POST",
    headers,
    body: Buffer.from("Köln", "latin1"),
  })).bytes();
  await until(() => receiver.bodies.length > 0);
  assert.equal(JSON.parse(receiver.bodies[0]).reason, "reported failure: K\xf6ln");
});
