import assert from "node:assert/strict";
import { lines } from "../support/bellhop.ts";
import { hang } from "../support/receiver.ts";
import {
  alike,
  type Case,
  listenerFile,
  records,
  REPLAY,
  sequences,
  serverWith,
  STATE,
} from "./client_pair.ts";

const AWKWARD = String.raw`{"10":1,"9":2,"text":"it's \"q\" $HOME \\ é/😀 {{ env.URL }}\n","none":null,` +
  `"big":18446744073709551615,"real":1.0,"nested":{"z":[1,{}],"b":[]},"😀":1,"\uffff":2}`;
const PAYLOADS = [AWKWARD, "null", "{}", "[1,true]", '"s3://b/k"', "-7.25"];

const SIX = listenerFile(
  { type: "echo" },
  { type: "log", path: "out.log" },
  {
    type: "command",
    // Python, which starts Aviso, adds LC_CTYPE.
    command: "env -u LC_CTYPE | sort >> env.txt; echo unseen; printf '[%s]' {{ env.WORDS }} >> args.txt",
    env: { LITERAL: "{{ notification.sequence }}" },
  },
  {
    type: "webhook",
    method: "PUT",
    url: "{{ env.URL }}/hook/{{ notification.identifier.step }}?p={{ notification.payload }}",
    headers: { "Authorization": "Bearer {{ env.SECRET }}", "X-Id": "é {{ notification.identifier }}" },
  },
  { type: "teams", url: "{{ env.URL }}/teams" },
  { type: "post", url: "{{ env.URL }}/post", headers: { "X-Sequence": "{{ notification.sequence }}" } },
);

const sixTriggers = {
  files: SIX,
  env: { WORDS: "a b", SECRET: "s3cret", AVISO_TOKEN: "kept-from-triggers" },
  written: ["out.log", "env.txt", "args.txt", STATE],
};

Deno.test("replay: all six triggers do the same", async () => {
  await using server = await serverWith(...PAYLOADS);
  const { aviso } = await alike(server, 0, { ...sixTriggers, args: REPLAY });
  assert.deepEqual(sequences(aviso.stdout), [1, 2, 3, 4, 5, 6]);
  assert.equal(aviso.requests.length, 18);
  assert.equal(aviso.written["out.log"], aviso.stdout);
  assert.match(aviso.written["env.txt"]!, /^AVISO_IDENTIFIER_STEP=5$/m);
  assert.equal(aviso.written[STATE], undefined);
});

Deno.test("listen: all six triggers do the same", async () => {
  await using server = await serverWith(...PAYLOADS);
  const { aviso, bellhop } = await alike(server, 0, {
    ...sixTriggers,
    // Aviso may or may not save a notification whose last trigger the signal meets.
    written: sixTriggers.written.filter((name) => name !== STATE),
    args: ["listen", "--from", "0", "l.yaml"],
    meanwhile: (_, receiver) => receiver.waitFor(18),
  });
  assert.equal(lines(aviso.written["out.log"]!).length, 6);
  for (const { stderr } of [aviso, bellhop]) {
    assert.match(stderr, /^Connecting [^]*^Listening for ops \[mars\]/m);
  }
});

Deno.test("a value reaches a command as the same words", async () => {
  await using server = await serverWith(AWKWARD);
  const text = "{{ notification.payload.text }}";
  const command = `printf '[%s]' ${text} "a ${text}" 'b ${text}' "$(printf %s ${text})" ` +
    `{{ notification.payload.none }} {{notification.payload.nested}} {{ notification }} '\\{{' > out # ${text}`;
  const files = listenerFile({ type: "command", command });
  const { aviso } = await alike(server, 0, { args: REPLAY, files, written: ["out"] });
  assert.ok(aviso.written.out!.startsWith(`[${JSON.parse(AWKWARD).text}][a it's`));
});

Deno.test("every ASCII character is the same in a URL, a body and a command", async () => {
  const ascii = String.fromCharCode(...Array.from({ length: 127 }, (_, index) => index + 1));
  await using server = await serverWith(JSON.stringify(ascii));
  const files = listenerFile(
    { type: "webhook", url: "{{ env.URL }}/{{ notification.payload }}?{{ notification.payload }}" },
    { type: "post", url: "{{ env.URL }}" },
    { type: "command", command: "printf %s {{ notification.payload }} > out" },
  );
  const { aviso } = await alike(server, 0, { args: REPLAY, files, written: ["out"] });
  assert.equal(aviso.written.out, ascii);
});

Deno.test("webhooks of every shape send the same requests", async () => {
  await using server = await serverWith(AWKWARD);
  const shapes = [
    { method: "DELETE" },
    { method: "PATCH", body_template: "{{ notification }}" },
    { body_template: '{"a":{"n":{{ notification.sequence }}},"step":{{ notification.identifier.step }}}' },
    { body_template: '{"p":{{ notification.payload }},"e":{{ env.JSON }}}' },
    { body_template: "<a>{{ notification.payload.text }}</a>", headers: { "content-type": "text/xml" } },
    { headers: { Accept: "a/b", Host: "name.localhost", Cookie: "a=b", A: "1", a: "2" } },
    { url: "{{ env.URL }}/a b/{{ notification.payload.text }}#fragment" },
    { type: "teams", title_template: "{{ notification.payload.text }}" },
    { type: "post", headers: { "Content-Type": "application/json" } },
  ];
  const files = listenerFile(...shapes.map((shape) => ({ type: "webhook", url: "{{ env.URL }}", ...shape })));
  const { aviso } = await alike(server, 0, { args: REPLAY, files, env: { JSON: '{"x":"y"}' } });
  assert.equal(aviso.requests.length, shapes.length);
});

const webhook = (more = {}) => ({ type: "webhook", url: "{{ env.URL }}", ...more });
const redirect = (status: number) => () => new Response(null, { status, headers: { location: "/next" } });

Deno.test("retries and redirects send the same requests", async () => {
  await using server = await serverWith("1");
  const cases: [object, Case["replies"]][] = [
    [{ retries: 2 }, [500, 503]],
    [{ retries: 2, fail_fast: false }, [404, 429]],
    [{ headers: { "X-Kept": "1" } }, [redirect(307), redirect(308)]],
  ];
  for (const [settings, replies] of cases) {
    const { aviso } = await alike(server, 0, {
      args: REPLAY,
      files: listenerFile(webhook(settings)),
      replies,
    });
    assert.equal(aviso.requests.length, 3);
  }
});

const FAILURES: [trigger: object, replies: Case["replies"], text: string][] = [
  [webhook({ retries: 1 }), [500, 502], "webhook failed: webhook: status=502 body_tail=<empty>"],
  [
    webhook({ retries: 1, type: "post" }),
    [() => new Response("slow down", { status: 429 })],
    "post failed: webhook: status=429 body_tail=slow down",
  ],
  [webhook({ type: "teams", timeout: "1s" }), [hang], "teams failed: trigger timed out after 1s"],
  [{ type: "command", command: "echo bad >&2; exit 3" }, [], "command failed: command exited 3: bad"],
  [{ type: "command", command: "kill -9 $$" }, [], "command failed: command exited -1: "],
  [
    { type: "command", command: "echo {{ notification.payload.x }}" },
    [],
    "command failed: template render in command failed at notification.payload.x: Missing",
  ],
  [
    webhook({ headers: { A: "{{ env.UNSET }}" } }),
    [],
    "webhook failed: template render in webhook header failed at UNSET: EnvNotSet",
  ],
  [{ type: "log", path: "no/file" }, [], "log(no/file) failed: io: No such file or directory"],
];

Deno.test("a required trigger's failure ends the listener with the same words, and saves no cursor", async () => {
  await using server = await serverWith("1", "2");
  for (const [trigger, replies, text] of FAILURES) {
    const files = listenerFile({ type: "echo" }, trigger, { type: "echo" });
    const args = ["listen", "--from", "0", "l.yaml"];
    const { aviso, bellhop } = await alike(server, 1, { args, files, replies, written: [STATE] });
    assert.deepEqual([sequences(aviso.stdout), aviso.written[STATE]], [[1], undefined]);
    for (const { stderr } of [aviso, bellhop]) {
      assert.ok(stderr.includes(`Error in listener ops: trigger ${text}`), stderr);
    }
  }
});

Deno.test("a failure ends a replay with exit 1", async () => {
  await using server = await serverWith("1", "2");
  const seen = await alike(server, 1, { args: REPLAY, files: listenerFile(webhook()), replies: [200, 404] });
  for (const { stderr } of Object.values(seen)) assert.match(stderr, /trigger webhook failed: .*status=404/);
});

Deno.test("an optional trigger's log record has every field of Aviso's", async () => {
  await using server = await serverWith("1");
  const { aviso, bellhop } = await alike(server, 0, {
    args: ["listen", "--from", "0", "l.yaml"],
    files: listenerFile(webhook({ required: false, retries: 2 }), { type: "echo" }),
    env: { AVISO_DEPLOYMENT_ENV: "staging" },
    replies: [404],
    meanwhile: (running) => running.waitForStdout("\n"),
  });
  const [[theirs], [ours]] = [aviso, bellhop].map((seen) => records(seen, "client.trigger.failed"));
  assert.deepEqual(Object.keys(ours).sort(), Object.keys(theirs).sort());
  assert.deepEqual([ours.severityText, ours.severityNumber], [theirs.severityText, theirs.severityNumber]);
  assert.equal(ours.timestamp.replace(/\d/g, "0"), theirs.timestamp.replace(/\d/g, "0"));
  assert.equal(ours.resource["deployment.environment"], theirs.resource["deployment.environment"]);
  assert.partialDeepStrictEqual(ours.attributes, theirs.attributes);
});
