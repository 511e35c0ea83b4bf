import assert from "node:assert/strict";
import { jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { MIGRATIONS } from "../../src/store/nats/migrations.ts";
import { ROOT } from "../support/bellhop.ts";
import { Site } from "../support/intake.ts";
import { NatsServer } from "../support/nats.ts";
import { restore } from "../support/nats_dump.ts";
import { Receiver } from "../support/receiver.ts";
import { assertOpensWhole, releasedSettings } from "../support/released_journal.ts";

const LAYOUT = "$KV.bellhop_tables.layout";
const NEWEST = MIGRATIONS.length + 1;

/** A server with the journal that the released commit wrote, and a config for it. */
async function released() {
  await using stack = new AsyncDisposableStack();
  const server = await stack.use(new NatsServer()).start();
  await restore(
    server,
    JSON.parse(Deno.readTextFileSync(`${ROOT}/tests/fixtures/cluster_8b5f353.json`)).streams,
  );
  const manager = await jetstreamManager(stack.use(await connect({ servers: server.url })));
  const receiver = stack.use(new Receiver());
  const site = stack.use(new Site(releasedSettings(receiver, { url: server.url })));
  return Object.assign(stack.move(), {
    server,
    receiver,
    site,
    layout: async () =>
      Number(
        (await manager.streams.getMessage("KV_bellhop_tables", { last_by_subj: LAYOUT }))?.string() ?? 1,
      ),
    setLayout: (text: string) => manager.jetstream().publish(LAYOUT, text),
  });
}

Deno.test("a NATS journal that the released commit wrote opens whole", async () => {
  await using stage = await released();
  await assertOpensWhole(stage.site, stage.receiver);
  assert.equal(await stage.layout(), NEWEST);
});

Deno.test("a migration that is killed is not recorded, runs again and loses nothing", async () => {
  await using stage = await released();
  const { server, site, receiver, layout, setLayout } = stage;
  const killedIn = new Set<number>();
  // Each run gets further than the last, even if it repeats all that was written before.
  for (let writes = 1;; writes++) {
    const args = [
      "run",
      "-A",
      "--quiet",
      `${ROOT}/tests/support/migrate_cluster.ts`,
      server.url,
      String(writes),
    ];
    const { success, signal, stderr } = await new Deno.Command(Deno.execPath(), { args }).output();
    if (success) break;
    assert.equal(signal, "SIGKILL", new TextDecoder().decode(stderr));
    killedIn.add(await layout());
  }
  assert.ok(killedIn.has(NEWEST) && killedIn.has(NEWEST + 1), `killed in layouts ${[...killedIn]}`);
  assert.equal(await layout(), NEWEST + 2);
  // The two extra steps undo each other.
  await setLayout(String(NEWEST));
  await assertOpensWhole(site, receiver);
});

Deno.test("a layout that this bellhop does not know is refused, and left alone", async () => {
  await using stage = await released();
  for (
    const [text, reason] of [[`${NEWEST + 1}`, /A newer bellhop/], [
      "soon",
      /not hold a layout's number/,
    ]] as const
  ) {
    await stage.setLayout(text);
    const { code, stderr } = await stage.site.run(["listen", "--once"]);
    assert.equal(code, 1);
    assert.match(stderr, reason);
    assert.equal(await stage.layout(), Number(text));
  }
  assert.deepEqual(stage.receiver.requests, []);
});
