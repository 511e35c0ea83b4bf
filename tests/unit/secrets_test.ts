import assert from "node:assert/strict";
import * as fc from "fast-check";
import * as v from "valibot";
import { listOf, secret, text } from "../../src/model/fields.ts";
import { redact, registerSecret } from "../../src/model/secrets.ts";
import { decoded, ENCODINGS } from "../../src/util/encodings.ts";
import { unicodeEscape, utf8 } from "../../src/util/text.ts";
import { Tail } from "../../src/io/tail.ts";
import { parseFilters } from "../../src/template/filters.ts";
import { madeOf, runs } from "../support/templates.ts";

const SPELLINGS: ((text: string) => string)[] = [
  (text) => text,
  (text) => JSON.stringify(text).slice(1, -1).replaceAll("/", "\\/"),
  (text) => text.replace(/[^\w]/g, unicodeEscape),
  encodeURIComponent,
  (text) => encodeURIComponent(text).replace(/%../g, (escape) => escape.toLowerCase()),
  (text) => text.replace(/[&<"'é]/g, (char) => `&#${char.charCodeAt(0)};`),
  (text) => text.replaceAll("'", "'\\''"),
  (text) => Buffer.from(text).toString("base64"),
];
const secrets = madeOf([...`ab/+="\\&%'é🔥`, "%2F", "\\n"], 12).map((middle) => `QQQ${middle}ZZZ`);
const spelling = fc.constantFrom(...SPELLINGS);

function tailOf(text: string): string {
  const tail = new Tail();
  tail.add(utf8(text));
  return tail.text();
}

Deno.test("a secret is masked in any encoding, and in one inside another", async () => {
  await fc.assert(
    fc.property(secrets, spelling, spelling, (secret, inner, outer) => {
      registerSecret(secret);
      assert.equal(redact(`a%20\\n ${outer(inner(secret))} b`), "a%20\\n *** b");
    }),
    runs(500),
  );
});

Deno.test("base64 is masked wherever in binary data the secret lies, and plain words are not decoded", async () => {
  const bytes = fc.uint8Array({ maxLength: 9 });
  const short = fc.array(fc.constantFrom(..."~^|`\té€🔥"), { minLength: 4, maxLength: 4 });
  await fc.assert(
    fc.property(bytes, short, bytes, (before, middle, after) => {
      const secret = `Q${middle.join("")}Z`;
      registerSecret(secret);
      assert.equal(
        redact(`a ${Buffer.concat([before, utf8(secret), after]).toString("base64")} b`),
        "a *** b",
      );
    }),
    runs(500),
  );
  const text = "The notification was received and processed successfully";
  for (const encoding of ENCODINGS) {
    assert.equal(decoded({ text, source: (span) => span }, encoding), undefined);
  }
});

Deno.test("no part of a secret shows, wherever the tail cuts it", async () => {
  await fc.assert(
    fc.property(secrets, spelling, fc.nat(), (secret, spell, at) => {
      registerSecret(secret);
      const rest = ".".repeat(4095 - at % utf8(spell(secret)).length);
      assert.equal(tailOf(`${".".repeat(9000)}${spell(secret)}${rest}`), `***${rest}`);
    }),
    runs(100),
  );
});

Deno.test("one word makes a field secret, be it a list or a URL", () => {
  v.parse(secret(listOf(text)), ["first-one", "one-more", "smtp://me:p%40ss%20word@mail.test"]);
  assert.equal(
    redact(`first-one-more, p@ss word, p%40ss+word, ${btoa("\0me\0p@ss word")}, mail.test`),
    "***, ***, ***, ***, mail.test",
  );
});

Deno.test("the tail starts on a whole character", () => {
  for (const end of ["", "a", "ab", "abc"]) {
    assert.equal(tailOf("🔥".repeat(2000) + end), "🔥".repeat(end ? 1023 : 1024) + end);
  }
});

Deno.test("html | truncate leaves no half entity", () => {
  const cut = (limit: number) =>
    parseFilters(`| html | truncate: ${limit}`)!.reduce(
      (value, filter) => filter(value) as string,
      "a<b&cdef",
    );
  assert.deepEqual([2, 3, 5, 6, 7, 11, 12, 15].map(cut), [
    "a…",
    "a…",
    "a…",
    "a&lt;…",
    "a&lt;b…",
    "a&lt;b…",
    "a&lt;b&amp;…",
    "a&lt;b&amp;cdef",
  ]);
});
