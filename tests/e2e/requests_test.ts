import assert from "node:assert/strict";
import zlib from "node:zlib";
import { assertFailed } from "../support/dispatch.ts";
import { logging, payloadsOf, Site } from "../support/intake.ts";
import { RawClient, requestHead } from "../support/raw_client.ts";

const FORM = "application/x-www-form-urlencoded";
const MULTIPART = "multipart/form-data; boundary=b";
const typed = (type: string) => ({ "content-type": type });
const latin1 = (text: string) => Buffer.from(text, "latin1");
const serving = (hooks: object, http = {}) => Site.serving({ http: { hooks, ...http } });
const stored = async (site: Site, event: string) => payloadsOf(await site.stored(event));

/** Each part is the rest of its Content-Disposition, any more headers, a blank line and its bytes. */
const multipart = (...parts: string[]) =>
  latin1(`${parts.map((part) => `--b\r\nContent-Disposition: form-data; ${part}\r\n`).join("")}--b--\r\n`);

const PACKERS = {
  gzip: zlib.gzipSync,
  "X-Gzip": zlib.gzipSync,
  deflate: zlib.deflateSync,
  br: (bytes) => zlib.brotliCompressSync(bytes, { params: { [zlib.constants.BROTLI_PARAM_QUALITY]: 2 } }),
  zstd: zlib.zstdCompressSync,
};

Deno.test("requests that offer HTTP/2, come in chunks, use PUT or lack a type are stored", async () => {
  await using site = await serving({ in: { identifiers: { last: "header.x-2499" } } });
  const json = typed("application/json");
  const h2c = {
    ...json,
    Connection: "Upgrade, HTTP2-Settings",
    Upgrade: "h2c",
    "HTTP2-Settings": "AAMAAABk",
  };
  const many = Object.fromEntries(Array.from({ length: 2500 }, (_, index) => [`x-${index}`, index]));
  const requests = [
    `${requestHead("POST /hooks/in", { ...h2c, "Content-Length": 7 })}{"n":2}`,
    `${requestHead("POST /hooks/in", { ...h2c, "Transfer-Encoding": "chunked" })}1\r\n3\r\n0\r\n\r\n`,
    `${requestHead("PUT /hooks/in", { ...json, "Content-Length": 1 })}4`,
    `${requestHead("PATCH /hooks/in", { ...json, "Content-Length": 1 })}5`,
    `${requestHead("POST /hooks/in", { "Content-Length": 1 })}6`,
    `${requestHead("POST /hooks/in", { ...json, "Content-Length": 1, ...many })}7`,
  ];
  for (const request of requests) {
    using client = await RawClient.open(site.url, request);
    assert.equal(await client.status(), 202, request.slice(0, 200));
  }
  const lines = await site.stored("in");
  assert.deepEqual(payloadsOf(lines), [{ n: 2 }, 3, 4, 5, "6", 7]);
  assert.deepEqual(JSON.parse(lines.at(-1)!).identifier, { last: "2499" });
});

Deno.test("a compressed body is unpacked, and one that is not whole is refused", async () => {
  await using site = await serving({ in: {} });
  const post = async (body: Uint8Array, encoding: string, type = "text/plain") =>
    (await site.post("/hooks/in", body, { "content-encoding": encoding, ...typed(type) })).status;
  const text = "hello world, and hello again";
  for (const [encoding, pack] of Object.entries(PACKERS)) {
    const packed = pack(Buffer.from(text));
    assert.equal(await post(packed, encoding), 202, encoding);
    for (let cut = 1; cut < packed.length; cut++) {
      assert.equal(await post(packed.subarray(0, cut), encoding), 415, `${encoding} cut at ${cut}`);
    }
    assert.equal(await post(Buffer.concat([packed, Buffer.from("more")]), encoding), 415, encoding);
  }
  assert.equal(await post(Buffer.concat([zlib.gzipSync("a"), zlib.gzipSync("b")]), "gzip"), 202);
  assert.equal(await post(PACKERS.br(zlib.gzipSync("[1]")), "gzip, identity, br", "application/json"), 202);
  assert.equal(await post(Buffer.from(text), "compress"), 415);
  assert.equal(await post(Buffer.from("Köln"), "UTF-8"), 202);
  const raw = await site.post("/hooks/in", zlib.deflateRawSync(text), { "content-encoding": "deflate" });
  assert.match(raw.body.message, /zlib header/);
  assert.deepEqual(await stored(site, "in"), [...Object.keys(PACKERS).map(() => text), "ab", [1], "Köln"]);

  const published = zlib.gzipSync('{"event_type":"a","payload":1}');
  await site.post("/api/v1/notification", published, { "content-encoding": "gzip" });
  assert.deepEqual(await stored(site, "a"), [1]);
});

Deno.test("a small body that unpacks to gigabytes is refused in flat memory", async () => {
  await using site = await serving({ in: {} }, { max_body: "1MiB" });
  const post = (body: Uint8Array, encoding: string) =>
    site.post("/hooks/in", body, { "content-encoding": encoding, ...typed("text/plain") });
  const peak = () =>
    Number(/VmHWM:\s*(\d+)/.exec(Deno.readTextFileSync(`/proc/${site.daemon.pid}/status`))![1]);
  assert.equal((await post(zlib.gzipSync("x".repeat(2 ** 20)), "gzip")).status, 202);
  const before = peak();
  const zeros = Buffer.alloc(2 ** 27);
  const gigabytes = zlib.gzipSync(Buffer.concat(Array(32).fill(zlib.gzipSync(zeros))));
  assert.ok(gigabytes.length < 20_000);
  const bombs = [
    [gigabytes, "gzip, gzip"],
    [zlib.gzipSync("x".repeat(2 ** 20 + 1)), "gzip"],
    ...Object.entries(PACKERS).map(([encoding, pack]) => [pack(zeros), encoding]),
  ];
  for (const [body, encoding] of bombs) {
    const { status, body: { message } } = await post(body, encoding);
    assert.deepEqual([status, message], [413, "the body unpacks to more than 1048576 bytes"], encoding);
  }
  assert.ok(peak() - before < 64 * 1024, `grew by ${peak() - before} KiB`);
});

Deno.test("text is read in its declared charset, or else the hook's, and never guessed", async () => {
  await using site = await serving({ in: {}, old: { charset: "ISO-8859-1" } });
  const cases = [
    ["in", "city=K%F6ln&K%F6=1&K%F6=2", `${FORM}; charset=ISO-8859-1`, { city: "Köln", Kö: ["1", "2"] }],
    ["in", latin1("city=Köln"), `${FORM};charset="latin1"`, { city: "Köln" }],
    ["in", "a=%83e%83X%83g", `${FORM}; charset=Shift_JIS`, { a: "テスト" }],
    ["in", "a=100%&b=%zz&c=x=y&d&&e=%2B+", FORM, { a: "100%", b: "%zz", c: "x=y", d: "", e: "+ " }],
    ["in", Buffer.from("a=Köln&b=1", "utf16le"), `${FORM}; charset=utf-16le`, { a: "Köln", b: "1" }],
    ["in", Buffer.from("\ufeffKöln", "utf16le").swap16(), "text/plain; charset=UTF-16", "Köln"],
    ["old", "city=K%F6ln", FORM, { city: "Köln" }],
    ["old", latin1('["Köln"]'), "application/json", ["Köln"]],
    ["old", "city=K%C3%B6ln", `${FORM}; charset=UTF-8`, { city: "Köln" }],
    ["old", multipart('name="city"\r\n\r\nKöln'), MULTIPART, { city: "Köln" }],
  ];
  for (const [hook, body, type] of cases) {
    assert.equal((await site.post(`/hooks/${hook}`, body, typed(type))).status, 202, type);
  }
  const refused = [
    ["city=K%F6ln", FORM],
    ["K%F6ln=1", `${FORM}; charset=utf-8`],
    [latin1('"Köln"'), "application/json"],
    ["Köln", "text/plain; charset=us-ascii"],
    [multipart('name="city"\r\n\r\nKöln'), MULTIPART],
  ];
  for (const [body, type] of refused) {
    const reply = await site.post("/hooks/in", body, typed(type));
    assert.equal(reply.status, 400, type);
    assert.match(reply.body.message, /http\.hooks\.in\.charset/);
  }
  assert.deepEqual([...await stored(site, "in"), ...await stored(site, "old")], cases.map((each) => each[3]));
});

Deno.test("a CloudEvent is read in its declared charset", async () => {
  await using site = await Site.serving({});
  const binary = { "ce-specversion": "1.0", "ce-type": "a", "ce-source": "s" };
  const post = (id: string, body: string, type: string) =>
    site.post("/events", latin1(body), { ...binary, "ce-id": id, ...typed(type) });
  const event = JSON.stringify({ specversion: "1.0", type: "a", source: "s", id: "1", data: "Köln" });
  await site.post("/events", latin1(event), typed("application/cloudevents+json; charset=iso-8859-1"));
  await post("2", "Köln", "text/plain; charset=iso-8859-1");
  await post("3", '["Köln"]', "application/json; charset=iso-8859-1");
  await post("4", "null", "application/json");
  assert.equal((await post("5", "Köln", "text/plain")).status, 400);
  assert.deepEqual(await stored(site, "a"), ["Köln", "Köln", ["Köln"], null]);
});

Deno.test("a multipart form keeps every part", async () => {
  await using site = await serving({ in: {} });
  const post = async (body: Uint8Array) => (await site.post("/hooks/in", body, typed(MULTIPART))).status;
  const jpeg = Uint8Array.of(0xff, 0xd8, 0xff, 0, 13, 10, 45, 45);
  const file = { content_type: "image/jpeg", size: 8, base64: jpeg.toBase64() };
  const form = new FormData();
  form.append("tag", "a");
  form.append("tag", "é\r\n");
  form.append("thumb", new File([jpeg], "Köln.jpg", { type: "image/jpeg" }));
  assert.equal((await site.request("/hooks/in", { method: "POST", body: form })).status, 202);
  await post(multipart(
    'name="payload"\r\nContent-Type: application/json\r\n\r\n{"event":"play"}',
    `name="thumb"\r\nContent-Type: image/jpeg\r\n\r\n${String.fromCharCode(...jpeg)}`,
    'name="city"\r\nContent-Type: text/plain; charset=iso-8859-1\r\n\r\nKöln',
    'name="__proto__"\r\nContent-Transfer-Encoding: base64\r\n\r\naGk=',
    'name="empty"\r\n\r\n',
  ));
  await post(multipart('name="_charset_"\r\n\r\nlatin1', 'name="city"\r\n\r\nKöln'));
  await post(multipart('name="payload"\r\n\r\n{"a":1}'));
  assert.equal(await post(multipart('name="a"\r\n\r\n1', 'name="b"\r\n\r\n2').subarray(0, -9)), 400);
  assert.equal(await post(multipart('filename="a"\r\n\r\n1')), 400);
  assert.equal(await post(multipart(...Array(10_001).fill('name="a"\r\n\r\n1'))), 413);
  assert.deepEqual(await stored(site, "in"), [
    { tag: ["a", "é\r\n"], thumb: { filename: "Köln.jpg", ...file } },
    {
      payload: { event: "play" },
      thumb: { filename: null, ...file },
      city: "Köln",
      ["__proto__"]: "hi",
      empty: "",
    },
    { _charset_: "latin1", city: "Köln" },
    { a: 1 },
  ]);
});

Deno.test("a hook's format overrides the type", async () => {
  await using site = await serving({
    plain: {},
    json: { format: "json" },
    form: { format: "form" },
    text: { format: "text" },
  });
  await site.post("/hooks/plain", '{"a":1}', typed("text/plain"));
  await site.post("/hooks/json", '{"a":1}', typed("text/plain"));
  assert.equal((await site.post("/hooks/json", "a=1", typed(FORM))).body.code, "INVALID_JSON");
  await site.post("/hooks/form", "flag&a=1");
  await site.post("/hooks/text", "{broken");
  const payloads = await Promise.all(["plain", "json", "form", "text"].map((hook) => stored(site, hook)));
  assert.deepEqual(payloads, [['{"a":1}'], [{ a: 1 }], [{ flag: "", a: "1" }], ["{broken"]]);
});

Deno.test("an identifier can come from the query", async () => {
  const identifiers = { service: "query.service", tag: "query.a.b[]" };
  await using site = await Site.serving({
    listeners: [logging("in", { identifiers: { service: "web" } })],
    http: { hooks: { in: { identifiers } } },
  });
  await site.post("/hooks/in?service=db", 1);
  await site.post("/hooks/in?service=web&a.b%5B%5D=K%C3%B6+ln&a.b[]=&other=%FF", 2);
  assert.match((await site.post("/hooks/in?service=%FF", 3)).body.message, /http\.hooks\.in\.charset/);
  const [{ identifier, payload }] = await site.logged("in", 1);
  assert.deepEqual([identifier, payload], [{ service: "web", tag: ["Kö ln", ""] }, 2]);
});

Deno.test("a sender's trial of the address is answered, and stores nothing", async () => {
  const signed = { verify: { scheme: "github", secret: "x" } };
  await using site = await serving({ in: {}, signed }, { token: "t0ken" });
  const bearer = { authorization: "Bearer t0ken" };
  const head = async (path: string, headers = {}) =>
    (await site.request(path, { method: "HEAD", headers })).status;
  assert.equal(await head("/hooks/in", bearer), 200);
  assert.equal(await head("/hooks/signed"), 200);
  assert.equal(await head("/hooks/in"), 401);
  assert.equal(await head("/hooks/none", bearer), 404);
  assert.deepEqual([await stored(site, "in"), await stored(site, "signed")], [[], []]);

  const origin = { origin: "emitter.example" };
  const options = (headers: object) =>
    site.request("/events", { method: "OPTIONS", headers: { ...headers } });
  const { status, headers } = await options({ ...origin, "webhook-request-origin": "emitter.example" });
  assert.deepEqual(
    [status, ...["webhook-allowed-origin", "webhook-allowed-rate", "allow"].map((name) => headers.get(name))],
    [200, "emitter.example", "*", "POST"],
  );
  assert.equal((await options({ ...origin, "access-control-request-method": "POST" })).status, 403);

  const event = { specversion: "1.0", type: "a", source: "s", id: "1" };
  const send = async (authorization: string) =>
    (await site.post("/events", event, {
      ...origin,
      authorization,
      ...typed("application/cloudevents+json"),
    }))
      .status;
  assert.equal(await send("Bearer t0ken"), 202);
  assert.equal(await send("Bearer wrong"), 403);
  // A browser adds a remembered password by itself.
  assert.equal(await send(`Basic ${btoa(":t0ken")}`), 403);
});

Deno.test("check refuses an unknown charset or format", async () => {
  await using site = new Site({ http: { hooks: { a: { charset: "klingon" }, b: { format: "xml" } } } });
  const result = await site.run(["check"]);
  assertFailed(result, "http.hooks.a.charset must be a charset");
  assertFailed(result, "http.hooks.b.format must be one of json, form, text");
});
