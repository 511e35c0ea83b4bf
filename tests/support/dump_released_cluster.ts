// Prints the NATS journal of `fillJournal` as JSON. Run with BELLHOP_BIN set to a release's main.ts.
import { Site } from "./intake.ts";
import { NatsServer } from "./nats.ts";
import { dump } from "./nats_dump.ts";
import { Receiver } from "./receiver.ts";
import { fillJournal, releasedSettings } from "./released_journal.ts";

await using server = await new NatsServer().start();
await using receiver = new Receiver();
await using site = new Site(releasedSettings(receiver, { url: server.url }));
await fillJournal(site, receiver);
const madeBy = "BELLHOP_BIN=RELEASE/main.ts deno run -A tests/support/dump_released_cluster.ts";
console.log(JSON.stringify({ madeBy, streams: await dump(server) }, null, 2));
