// An event's view with several listeners, and the console with no history or no journal to read.
import assert from "node:assert/strict";
import { until, Workspace } from "../support/bellhop.ts";
import { openTab } from "../support/chromium.ts";
import { NatsServer } from "../support/nats.ts";
import { Receiver } from "../support/receiver.ts";
import { Reloadable, sequenceTo } from "../support/reloadable.ts";

const listener = (name: string, url: string) => ({
  name,
  event: "deploy",
  on_failure: "park",
  triggers: [sequenceTo(url)],
});

Deno.test("an event is replayed to one listener or to all, and links to its JSON", async () => {
  using space = new Workspace();
  await using receiver = new Receiver();
  const odd = "a&b=c #/?";
  await using daemon = await Reloadable.start(space, {
    listeners: [listener(odd, `${receiver.url}/a`), listener("other", `${receiver.url}/b`)],
  });
  await daemon.publish("deploy");
  await receiver.waitFor(2);
  const paths: string[] = [];
  receiver.otherwise = ({ path }) => (paths.push(path), 200);
  await using tab = await openTab(`${daemon.url}/history/deploy@1`);
  await tab.page.getByRole("button", { name: `Replay to ${odd}` }).click();
  await tab.confirm("Replay");
  await tab.told(`Replayed: deploy@1 through ${odd}`);
  assert.deepEqual(paths, ["/a"]);
  await tab.press("Replay to all");
  await tab.confirm("Replay");
  await tab.told(`Replayed: deploy@1 through ${odd}, other`);
  assert.deepEqual(paths.sort(), ["/a", "/a", "/b"]);
  await tab.follow("JSON");
  assert.equal(JSON.parse(await tab.page.locator("pre").innerText()).id, "deploy@1");
});

Deno.test("with journal.history: false a story says why it has no attempts, and can be acted on", async () => {
  using space = new Workspace();
  await using receiver = new Receiver([400]);
  await using daemon = await Reloadable.start(space, {
    journal: { history: false },
    listeners: [listener("ship", receiver.url)],
  });
  await daemon.publish("deploy");
  await daemon.statusWhen(({ parked }) => parked.count === 1);
  await using tab = await openTab(`${daemon.url}/history`);
  await tab.follow("deploy@1");
  const story = await tab.page.locator("#story").innerText();
  assert.match(story, /Parked.*400.*journal\.history is false/s);
  assert.doesNotMatch(story, /0 attempts/);
  await tab.press(/^Retry/);
  await tab.page.locator("#heading").getByText("Delivered").waitFor();
  assert.deepEqual(receiver.bodies, ["1", "1"]);
});

Deno.test("while the journal is unavailable the views and buttons say so, and then recover", async () => {
  using space = new Workspace();
  await using server = await new NatsServer().start();
  await using receiver = new Receiver([400]);
  await using daemon = await Reloadable.start(space, {
    journal: { url: server.url },
    listeners: [listener("ship", receiver.url)],
  });
  await daemon.publish("deploy");
  await daemon.statusWhen(({ parked }) => parked.count === 1);
  await using tab = await openTab(`${daemon.url}/history/deploy@1`);
  await using front = await openTab(daemon.url);
  await server.kill();
  const views = ["/history", "/history/deploy@1", "/parked", "/parked/1"];
  const [answers] = await Promise.all([
    Promise.all([...views, "/api/events", "/api/failed"].map((path) => daemon.request(path))),
    front.press("Pause ship").then(() => front.told("Refused: Pause ship")),
    tab.page.getByRole("heading", { name: "The journal cannot be read" }).waitFor(),
  ]);
  for (const { status, text } of answers) assert.equal(status, 503, text);
  await until(async () => /journal/.test(await front.page.locator("#verdict").innerText()));
  assert.ok(await front.page.locator("#unreachable").isHidden());
  await server.start();
  await tab.page.locator("#heading").getByText("Parked").waitFor();
});
