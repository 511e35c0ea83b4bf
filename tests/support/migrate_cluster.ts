// Usage: URL [WRITES]. Takes a NATS journal through bellhop's migrations and two more, which move the parked
// deliveries away and back. It kills itself once the server has acknowledged WRITES writes.
import * as v from "valibot";
import { journalField } from "../../src/config/journal.ts";
import { BucketCursor, bucketInfo } from "../../src/store/nats/bucket_cursor.ts";
import { Cluster, type Link } from "../../src/store/nats/cluster.ts";
import { type Migration, MIGRATIONS } from "../../src/store/nats/migrations.ts";
import { decodeKey, readRow, rowFilter, rowSubject } from "../../src/store/nats/rows.ts";
import { swap } from "../../src/store/nats/swap.ts";
import { systemClock } from "../../src/util/clock.ts";

const [url, writes] = Deno.args;
let writesLeft = Number(writes ?? Infinity);

const move = (from: string, to: string): Migration => async (link) => {
  const subjects = new Set<string>();
  await new BucketCursor(link, rowFilter(link, from), systemClock, ({ subject }) => subjects.add(subject))
    .catchUp((await bucketInfo(link)).state.last_seq);
  for (const subject of subjects) {
    const row = await readRow(link, subject);
    if (!row?.string()) continue;
    const target = rowSubject(link, to, decodeKey(row.string()));
    await swap(link, target, row.data, (await readRow(link, target))?.seq ?? 0);
    await swap(link, subject, "", row.seq);
  }
};

function mortal(link: Link): Link {
  const publish: Link["client"]["publish"] = async (...args) => {
    const ack = await link.client.publish(...args);
    if (--writesLeft === 0) Deno.kill(Deno.pid, "SIGKILL");
    return ack;
  };
  return { ...link, client: Object.assign(Object.create(link.client), { publish }) };
}

const steps = [...MIGRATIONS, move("parked", "moved"), move("moved", "parked")]
  .map((step): Migration => (link) => step(mortal(link)));
const cluster = new Cluster(v.parse(journalField, { url }), () => {}, () => Promise.resolve(), steps);
await cluster.use(() => Promise.resolve());
await cluster.close();
