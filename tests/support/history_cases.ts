// What `events` must say on every kind of journal.
import assert from "node:assert/strict";
import { AvisoServer } from "./aviso/server.ts";
import { lines, until } from "./bellhop.ts";
import { forwarding, logging, type Settings, Site } from "./intake.ts";
import { FAILING } from "./probes.ts";
import { hang, Receiver } from "./receiver.ts";
import { sideBySide } from "./steps.ts";

export const listed = async (site: Site, ...flags: string[]) =>
  lines((await site.succeed("events", "list", ...flags)).stdout).map((line) => JSON.parse(line));
export const shown = async (site: Site, id: string) =>
  JSON.parse((await site.succeed("events", "show", id)).stdout);
export const page = async (site: Site, query = "") => (await site.request(`/api/events?${query}`)).body;

/** Waits until the events have these outcomes, newest first. */
export async function untilOutcomes(site: Site, query: string, expected: string[]): Promise<void> {
  let seen: string[] = [];
  await until(async () => {
    seen = (await page(site, query)).events.map(({ outcome }) => outcome);
    return seen.join() === expected.join();
  }, () => `${expected}; saw ${seen}\n${site.daemon.stderr}`);
}

const untimed = (attempts) =>
  attempts.map(({ at, duration_ms, ...rest }) => {
    assert.ok(Math.abs(Date.parse(at) - Date.now()) < 600_000 && duration_ms >= 0);
    return rest;
  });
const steps = ({ deliveries }) =>
  deliveries.map((
    { listener, trigger, outcome, attempts },
  ) => [listener, trigger, outcome, untimed(attempts)]);

type Case = (site: Site, receiver: Receiver, configure: (settings: Settings) => void) => Promise<void>;

const CASES: Record<string, Case> = {
  async "a story has every attempt and the condition that failed, with no daemon running"(
    site,
    receiver,
    configure,
  ) {
    receiver.script.push(new Response("busy", { status: 503 }), new Response("thanks"));
    const triggers = [
      { type: "command", id: "make", command: "echo out; echo err >/dev/stderr; echo more >/dev/stdout" },
      { type: "command", required: false, command: "echo no; exit 3" },
      { type: "webhook", url: receiver.url, retries: 1 },
    ];
    const big = logging("order", { name: "big", where: { "payload.total": { gt: 100 } } });
    configure({ listeners: [{ name: "ship", event: "order", triggers }, big] });
    await site.listen();
    await site.post(
      "/api/v1/notification",
      '{"event_type":"order","identifier":{"id":"a"},"payload":{"total":1.10}}',
    );
    await untilOutcomes(site, "", ["delivered"]);
    const fromApi = (await site.request("/api/events/order@1")).body;
    await site.stop();
    const story = await shown(site, "order@1");
    assert.deepEqual(story, fromApi);
    assert.deepEqual(steps(story), [
      ["ship", "make", "delivered", [{ exit_code: 0, stdout: "out\nmore\n", stderr: "err\n" }]],
      ["ship", "command[1]", "failed", [{ exit_code: 3, stdout: "no\n", stderr: "" }]],
      ["ship", "webhook[2]", "delivered", [{ status: 503, reply: "busy" }, { status: 200, reply: "thanks" }]],
    ]);
    assert.deepEqual(story.filtered, [{ listener: "big", condition: 'payload.total: {"gt":100}' }]);
    assert.equal(
      (await site.succeed("events", "list", "--listener", "big")).stdout,
      `{"id":"order@1","event_type":"order","sequence":1,"received_at":"${story.received_at}",` +
        '"identifier":{"id":"a"},"payload":{"total":1.10},"outcome":"filtered"}\n',
    );
  },

  async "each outcome is told apart, through kill -9, a retry and a drop"(site, receiver, configure) {
    receiver.otherwise = ({ path }) =>
      path === "/slow" ? (hang as () => never)() : path === "/wait" ? 503 : 400;
    const waits = {
      event: "wait",
      triggers: [{ type: "webhook", url: `${receiver.url}/wait`, retry_for: "1h" }],
    };
    const [bad, slow] = ["bad", "slow"].map((event) => forwarding(event, `${receiver.url}/${event}`));
    configure({ listeners: [bad, waits, slow, logging("good")] });
    await site.listen();
    for (const event of ["bad", "bad", "wait", "slow", "good", "unheard"]) await site.publish(event, null);
    const outcomes = ["filtered", "delivered", "pending", "waiting", "parked", "parked"];
    await untilOutcomes(site, "", outcomes);
    for (const outcome of new Set(outcomes)) {
      await untilOutcomes(site, `outcome=${outcome}`, outcomes.filter((each) => each === outcome));
    }
    await site.daemon.stop("SIGKILL");
    assert.deepEqual((await listed(site)).map(({ outcome }) => outcome), outcomes);
    const ids = (await site.parked()).map(({ id }) => id);
    assert.equal((await shown(site, "bad@1")).deliveries[0].failed_id, ids[0]);
    receiver.otherwise = 200;
    await site.succeed("failed", "retry", ids[0]);
    await site.succeed("failed", "drop", ids[1]);
    const [refused, taken] = [400, 200].map((status) => ({ status, reply: "" }));
    assert.deepEqual(steps(await shown(site, "bad@1")), [["bad", "webhook[0]", "delivered", [
      refused,
      taken,
    ]]]);
    assert.deepEqual(steps(await shown(site, "bad@2")), [["bad", "webhook[0]", "dropped", [refused]]]);
    assert.deepEqual((await listed(site, "--event", "bad")).map(({ outcome }) => outcome), [
      "dropped",
      "delivered",
    ]);
  },

  async "filters and pages"(site, _, configure) {
    configure({ listeners: [logging("a"), logging("b@c")] });
    await site.listen();
    const notes = ["Große Straße", 'say "Hi"', "ΟΔΟΣ", "100%", "plain", "plain"];
    for (const [order, note] of notes.entries()) {
      const event_type = order % 2 ? "b@c" : "a";
      await site.post("/api/v1/notification", {
        event_type,
        identifier: { order },
        payload: { note, list: [order] },
      });
    }
    const expected = {
      "": [6, 5, 4, 3, 2, 1],
      "event=a": [5, 3, 1],
      "listener=b@c": [6, 4, 2],
      "listener=nobody": [],
      "where=identifier.order=3": [4],
      "where=identifier.order=3.0": [4],
      "where=payload.note=plain&where=notification.payload.list.0=4": [5],
      "where=payload.note=PLAIN": [],
      "search=STRASSE": [1],
      "search=οδος": [3],
      'search="hi"': [2],
      "search=%25": [4],
      "search=payload": [],
      "since=8h&limit=2&search=&outcome=": [6, 5],
      "since=2999-01-01": [],
    };
    for (const [query, sequences] of Object.entries(expected)) {
      assert.deepEqual((await page(site, query)).events.map(({ sequence }) => sequence), sequences, query);
    }
    const first = await page(site, "limit=3");
    await site.publish("a", "later");
    const second = await page(site, `limit=3&cursor=${first.next}`);
    assert.deepEqual([second.events.map(({ id }) => id), second.next], [["a@3", "b@c@2", "a@1"], null]);
    assert.equal((await site.request("/api/events/b%40c%402")).body.identifier.order, 1);
    const flags = ["--where", "payload.note=plain", "--search", "PLA", "--since", "1h", "--limit", "1"];
    assert.deepEqual((await listed(site, ...flags)).map(({ id }) => id), ["b@c@6"]);
  },

  async "an alert's attempts are in its transition's story"(site, receiver, configure) {
    receiver.otherwise = ({ path }) => path === "/bad" ? 404 : new Response("seen");
    const failure = [{ url: receiver.url }, { url: `${receiver.url}/bad`, attempts: 1 }];
    configure({
      services: [{ scope: "shop", name: "api", probes: { liveness: FAILING }, on_probe: { failure } }],
    });
    assert.match((await site.run(["probe"])).stderr, /parked as/);
    const [{ id }] = await listed(site, "--outcome", "parked", "--listener", "shop/api");
    const stories = async () => steps(await shown(site, id)).map(([, , ...rest]) => rest);
    const [seen, missing] = [{ status: 200, reply: "seen" }, { status: 404, reply: "" }];
    assert.deepEqual(await stories(), [["delivered", [seen]], ["parked", [missing]]]);
    await site.succeed("failed", "drop", "--all");
    assert.deepEqual(await stories(), [["delivered", [seen]], ["dropped", [missing]]]);
  },

  async "Aviso's notifications are kept once, among the journal's"(site, receiver, configure) {
    await using aviso = await AvisoServer.start();
    const mars = forwarding("mars", receiver.url, { name: "send", identifiers: { class: "od" }, from_id: 0 });
    const picky = { ...mars, name: "picky", where: { "identifier.class": "rd" } };
    configure({ base_url: aviso.url, listeners: [mars, picky, logging("job", { source: "journal" })] });
    await site.listen();
    aviso.publish();
    await untilOutcomes(site, "", ["delivered"]);
    await site.publish("job", 1);
    await untilOutcomes(site, "", ["delivered", "delivered"]);
    receiver.otherwise = hang;
    aviso.publish();
    await untilOutcomes(site, "", ["pending", "delivered", "delivered"]);
    await untilOutcomes(site, "listener=picky&where=identifier.class=od", ["filtered", "filtered"]);
    const ids = [];
    for (let cursor = ""; cursor !== null;) {
      const { events, next } = await page(site, `limit=1&cursor=${cursor}`);
      ids.push(events[0].id);
      cursor = next;
    }
    assert.deepEqual(ids, ["mars@2", "job@1", "mars@1"]);
    const story = await shown(site, "mars@1");
    assert.deepEqual(steps(story), [["send", "webhook[0]", "delivered", [{ status: 200, reply: "" }]]]);
    assert.deepEqual(story.filtered, [{ listener: "picky", condition: "identifier.class: rd" }]);
  },

  async "--follow prints each once, and with --outcome when it gets there"(site, receiver, configure) {
    configure({ listeners: [forwarding("job", receiver.url)] });
    await site.listen();
    await site.publish("job", "old");
    await using all = site.start(["events", "list", "--follow"]);
    await all.waitForStdout("job@1");
    receiver.otherwise = ({ body }) => body.includes("bad") ? 400 : 200;
    await site.publish("job", "bad");
    await using parked = site.start(["events", "list", "--follow", "--outcome", "parked"]);
    await parked.waitForStdout("job@2");
    const answer = Promise.withResolvers<number>();
    receiver.script.push(200, () => answer.promise);
    await site.publish("job", "new", "slow");
    await all.waitForStdout("job@4");
    answer.resolve(400);
    await parked.waitForStdout("job@4");
    const results = await Promise.all([all.stop("SIGINT"), parked.stop("SIGINT")]);
    assert.deepEqual(
      results.map(({ code, stdout }) => [code, lines(stdout).map((line) => JSON.parse(line).sequence)]),
      [[0, [1, 2, 3, 4]], [0, [2, 4]]],
    );
  },

  async "with history off there are outcomes but no attempts, and a reload turns it on"(site, _, configure) {
    const listeners = [logging("job", { where: { payload: 1 } })];
    configure({ listeners, journal: { history: false } });
    await site.listen();
    await site.publish("job", 1, 2);
    await untilOutcomes(site, "", ["filtered", "delivered"]);
    // It begins at the journal's end, and so has nothing to do with those two.
    configure({ listeners: [...listeners, logging("job", { name: "late" })] });
    site.daemon.signal("SIGHUP");
    await site.daemon.waitForStderr("daemon.reloaded");
    await site.publish("job", 1);
    await untilOutcomes(site, "", ["delivered", "filtered", "delivered"]);
    await site.stop();
    assert.deepEqual(steps(await shown(site, "job@1")), [["job", "log[0]", "delivered", []]]);
    assert.deepEqual((await shown(site, "job@2")).filtered, [{ listener: "job", condition: "payload: 1" }]);
    assert.deepEqual(steps(await shown(site, "job@3")).map(([, , , attempts]) => attempts), [[{}], [{}]]);
  },
};

/** `journalOf` gives the `journal` keys of each case. */
export async function historyCases(t: Deno.TestContext, journalOf: (index: number) => object): Promise<void> {
  const waiting = Object.entries(CASES).entries();
  await Promise.all([1, 2].map(async () => {
    for (const [index, [name, run]] of waiting) {
      await sideBySide(t, name, async () => {
        await using receiver = new Receiver();
        await using site = new Site();
        await run(site, receiver, (settings) => {
          site.configure({ ...settings, journal: { ...journalOf(index), ...settings.journal as object } });
        });
      });
    }
  }));
}
