import assert from "node:assert/strict";
import { assertFails, Scene } from "../support/aviso/scene.ts";
import { until } from "../support/bellhop.ts";
import { historyCases, listed, page, shown, untilOutcomes } from "../support/history_cases.ts";
import { JOURNAL, logging, Site } from "../support/intake.ts";
import { Receiver } from "../support/receiver.ts";

const running = (command: string, keys = {}) => ({
  event: "job",
  triggers: [{ type: "command", command, ...keys }],
});

Deno.test("history on SQLite", (t) => historyCases(t, () => ({})));

Deno.test("each text is its last 4 KiB, and the journal holds no secret", async () => {
  const secret = "hunter2-hunter2";
  await using receiver = new Receiver([({ path }) => new Response(`${"é".repeat(9000)} at ${path}`)]);
  const triggers = [
    {
      type: "command",
      command: 'seq 100000; echo "$API_TOKEN"; echo "$API_TOKEN" >&2',
      env: { API_TOKEN: secret },
    },
    { type: "webhook", url: `${receiver.url}/${secret}` },
  ];
  await using site = await Site.serving({ listeners: [{ event: "job", triggers }] });
  await site.publish("job", 1);
  await untilOutcomes(site, "", ["delivered"]);
  await site.stop();
  const [{ stdout, stderr }, { reply }] = (await shown(site, "job@1")).deliveries.map(({ attempts }) =>
    attempts[0]
  );
  assert.deepEqual([stdout.slice(-11), stdout.length, stderr], [
    "100000\n***\n",
    4096 - secret.length + 3,
    "***\n",
  ]);
  assert.match(reply, /^é{2030,2048} at \*\*\*$/);
  assert.ok(!site.read(JOURNAL).includes(secret));
});

Deno.test("an attempt that times out keeps what it had printed", async () => {
  await using site = await Site.serving({ listeners: [running("echo began; sleep 600", { timeout: "2s" })] });
  await site.publish("job", 1);
  await untilOutcomes(site, "", ["parked"]);
  const [{ stdout, error, exit_code }] =
    (await site.request("/api/events/job@1")).body.deliveries[0].attempts;
  assert.deepEqual([stdout, error, exit_code], ["began\n", "trigger timed out after 2s", undefined]);
});

Deno.test("what a command leaves in the background can go on writing to its standard output", async () => {
  const child = "(until test -e go; do sleep 0.02; done; seq 100000 && touch wrote) 2>/dev/null &";
  await using site = await Site.serving({ listeners: [running(child)] });
  await site.publish("job", 1);
  await untilOutcomes(site, "", ["delivered"]);
  await site.stop();
  site.write("go", "");
  await until(() => site.exists("wrote"));
});

Deno.test("a terminal gets a table and a story, with a publisher's text made printable", async () => {
  await using site = await Site.serving({ listeners: [running("printf '\\033[2Jone\\ntwo'; exit 4")] });
  await site.post("/api/v1/notification", {
    event_type: "job",
    identifier: { who: "\x1b[31m" },
    payload: "\x9b\u202e",
  });
  await untilOutcomes(site, "event=job", ["parked"]);
  const { stdout } = await site.terminal("bellhop events list --event job; bellhop events show job@1");
  assert.match(stdout, /^ID +RECEIVED +OUTCOME.*\njob@1 +\S+Z +parked +who=\\u001b\[31m +"\\u009b\\u202e"\n/);
  assert.match(
    stdout,
    /job, command\[0\]: parked as \w{12}\n.* exit code 4 after .*\n +stdout:\n +\| \\u001b\[2Jone\n +\| two\n/,
  );
  assert.doesNotMatch(stdout.replaceAll("\n", ""), /[\p{Cc}\u202e]/u);
});

Deno.test("bad input gets a clear error", async () => {
  await using site = new Site({ listeners: [logging("job")] });
  assertFails(await site.run(["events", "list"]), 1, /there is no journal/);
  await site.listen();
  assertFails(await site.run(["events", "list", "--where", "order=1"]), 2, /must start with event_type/);
  assertFails(await site.run(["events", "show", "job"]), 2, /EVENT@SEQUENCE/);
  assertFails(await site.run(["events", "show", "job@9"]), 1, /there is no event job@9/);
  for (
    const query of [
      "where=x",
      "since=soon",
      "since=5",
      "since=2026-02-30",
      "limit=0",
      "outcome=fine",
      "cursor=x",
    ]
  ) {
    assert.match((await page(site, query)).details, new RegExp(`^${query.split("=")[0]} must be`));
  }
  assert.match((await page(site, "outcom=parked")).details, /no parameter "outcom".*outcome/);
  assert.equal((await site.request("/api/events/job@9")).status, 404);
});

Deno.test("no cache may keep a payload, and a story without attempts still says why it is parked", async () => {
  const listeners = [running("echo no luck >&2; false")];
  await using site = await Site.serving({ listeners, journal: { history: false } });
  await site.publish("job", 1);
  await untilOutcomes(site, "", ["parked"]);
  for (const path of ["/api/events", "/api/events/job@1"]) {
    assert.equal((await site.request(path)).headers.get("cache-control"), "no-store");
  }
  const { stdout } = await site.terminal("bellhop events show job@1");
  assert.match(stdout, /parked as \w+\s+reason:\s+\| .*exited 1: no luck/);
});

Deno.test("a parked delivery's notification can be shown after the retention", async () => {
  await using site = await Site.serving({ listeners: [running("false")], journal: { retention: "1s" } });
  await site.publish("job", "kept");
  await untilOutcomes(site, "event=job", []);
  const { payload, outcome } = await shown(site, "job@1");
  assert.deepEqual([payload, outcome, await listed(site, "--event", "job")], ["kept", "parked", []]);
});

Deno.test("journal.history: true gives Aviso listeners a journal, and listen --once records", async () => {
  await using scene = await Scene.create();
  scene.aviso.generate(2);
  scene.configure({ journal: { history: true } });
  await scene.once(["--from", "0"]);
  const { stdout } = await scene.shell("bellhop events list | head -1");
  assert.match(stdout, /^\{"id":"mars@2",.*"outcome":"delivered"\}\n$/);
});

Deno.test("a listener that notify gives its cursor is not said to have delivered what came before", async () => {
  await using site = new Site({});
  await site.succeed("notify", "event=job");
  site.configure({ listeners: [logging("job")] });
  await site.succeed("notify", "event=job");
  assert.deepEqual((await listed(site)).map(({ outcome }) => outcome), ["pending", "filtered"]);
});
