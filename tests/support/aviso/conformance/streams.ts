// What a server sends on a watch and a replay.
import assert from "node:assert/strict";
import { until } from "../../wait.ts";
import { range } from "../scene.ts";
import { type Cases, mars, overrun, publish, publishSteps, replay, Stream } from "./wire.ts";

const keysOf = ({ data }) => Object.keys(data).join(" ");
const square = (
  low: number,
  high: number,
) => [[low, low], [low, high], [high, high], [high, low], [low, low]];
const weather = (identifier: object) => ({
  event_type: "weather",
  identifier: { region: "north", ...identifier },
});

export const STREAM_CASES: Cases = {
  async "a live watch opens, beats and carries CloudEvents"({ start }) {
    await using server = await start();
    await publishSteps(server, 1, 1);
    await using stream = await Stream.open(server, "watch", mars({ class: "od" }));
    await stream.waitFor("connection_established");
    await until(() => stream.frames.length > 1);
    await publish(
      server,
      mars({ class: "rd", step: 1 }),
      mars({ class: "OD", step: "06" }, { payload: [1] }),
    );
    assert.deepEqual(await stream.waitFor("live:3"), ["connection_established", "live:3"]);
    assert.equal(stream.response.headers.get("content-type"), "text/event-stream");
    const [opening, heartbeat, { data: { time, ...cloudEvent } }] = stream.frames;
    assert.equal(keysOf(opening), "connection_will_close_in_seconds request_id timestamp topic type");
    assert.deepEqual([opening.event, opening.data.topic], ["live-notification", "mars.od.*"]);
    assert.match(opening.data.timestamp, /^[\d-]{10}T[\d:]{8}Z$/);
    assert.deepEqual([heartbeat.event, keysOf(heartbeat)], ["heartbeat", "timestamp topic"]);
    assert.match(time, /^[\d-]{10}T[\d:]{8}(\.\d+)?Z$/);
    assert.deepEqual(cloudEvent, {
      data: { identifier: { class: "od", step: "6" }, payload: [1] },
      datacontenttype: "application/json",
      dataschema: "http://localhost:8000/schema/mars",
      id: "mars@3",
      source: "http://localhost:8000",
      specversion: "1.0",
      type: "int.ecmwf.aviso.mars",
    });
  },

  async "a watch with a start sends history, then live, and nothing twice"({ start }) {
    await using server = await start({ batchSize: 1, batchDelayMs: 100 });
    await publishSteps(server, 1, 4);
    await using stream = await Stream.open(server, "watch", mars({}, { from_id: "2" }));
    await stream.waitFor("replay_started");
    await publishSteps(server, 5, 6);
    assert.deepEqual(
      await stream.waitFor("live:6"),
      ["replay_started", "replay:2", "replay:3", "replay:4", "replay_completed", "live:5", "live:6"],
    );
  },

  async "a replay has inclusive bounds, by sequence or by time, and no heartbeat"({ start }) {
    await using server = await start();
    await publishSteps(server, 1, 5);
    const all = await replay(server, mars());
    assert.deepEqual(all.outline.slice(-3), ["replay:5", "replay_completed", "end_of_stream"]);
    assert.equal(all.frames.length, 8);
    assert.equal(keysOf(all.frames.at(-1)), "message reason request_id timestamp topic");
    const times = all.notifications.map(({ time }) => time);
    const cases: [object, number[], number | null][] = [
      [{ from_id: "4" }, [4, 5], null],
      [{ from_id: "99" }, [], null],
      [{ from_date: times[2] }, [3, 4, 5], null],
      [{ from_date: times[2].replace("T", " ") }, [3, 4, 5], null],
      [{ from_date: "1" }, [1, 2, 3, 4, 5], null],
      [{ from_date: "2200-01-01T00:00:00Z" }, [], null],
      [{ from_id: "2", to_id: "3" }, [2, 3], 3],
      [{ from_id: "4", to_id: "99" }, [4, 5], 5],
      [{ from_id: "2", to_date: times[3] }, [2, 3, 4], 4],
    ];
    for (const [bounds, sequences, end] of cases) {
      const { frames: [opening], sequences: got } = await replay(server, mars({}, bounds));
      assert.deepEqual([got, opening.data.end_sequence ?? null], [sequences, end], JSON.stringify(bounds));
    }
  },

  async "history past the limit is cut, on a replay and on a watch"({ start }) {
    await using server = await start({ replayLimit: 2 });
    await publishSteps(server, 1, 3);
    const cut = [
      "replay_started",
      "replay:1",
      "replay:2",
      "notification_replay_limit_reached",
      "end_of_stream",
    ];
    assert.deepEqual((await replay(server, mars())).outline, cut);
    assert.equal((await replay(server, mars({}, { from_id: "2" }))).outline.at(-2), "replay_completed");
    await using watch = await Stream.open(server, "watch", mars({}, { from_id: "1" }));
    assert.deepEqual(await watch.waitFor("end_of_stream"), cut);
  },

  async "filters take values and constraints"({ start }) {
    await using server = await start();
    await publishSteps(server, 1, 4);
    await publish(server, mars({ class: "rd", step: 2 }));
    const cases: [object, number[]][] = [
      [{ class: "RD" }, [5]],
      [{ step: 2 }, [2, 5]],
      [{ step: "02", class: "od" }, [2]],
      [{ step: { eq: 3 } }, [3]],
      [{ step: { gt: 3 } }, [4]],
      [{ step: { gte: 3 } }, [3, 4]],
      [{ step: { lt: 2 } }, [1]],
      [{ step: { lte: 2 }, class: { in: ["od"] } }, [1, 2]],
      [{ step: { in: [1, 4] } }, [1, 4]],
      [{ step: { between: [3, 4] } }, [3, 4]],
    ];
    for (const [filter, sequences] of cases) {
      assert.deepEqual((await replay(server, mars(filter))).sequences, sequences, JSON.stringify(filter));
    }
  },

  async "spatial filters match by overlap, and polygons come back as lists"({ start }) {
    await using server = await start();
    await publish(server, weather({ polygon: square(0, 10) }), weather({ polygon: square(20, 30).join() }));
    const all = await replay(server, weather({}));
    assert.deepEqual(all.notifications.map(({ data }) => data.identifier.polygon), [
      square(0, 10),
      square(20, 30),
    ]);
    const cases: [object, number[]][] = [
      [{ polygon: square(5, 15) }, [1]],
      [{ polygon: square(5, 25).join() }, [1, 2]],
      [{ polygon: square(-5, 15) }, [1]],
      [{ polygon: square(22, 23) }, [2]],
      [{ polygon: [[-1, 4], [11, 4], [11, 6], [-1, 6], [-1, 4]] }, [1]],
      [{ polygon: square(12, 15) }, []],
      [{ point: "25,25" }, [2]],
      [{ point: [15, 15] }, []],
    ];
    for (const [filter, sequences] of cases) {
      assert.deepEqual((await replay(server, weather(filter))).sequences, sequences, JSON.stringify(filter));
    }
  },

  async "by default only the newest notification of an identifier is kept"({ start }) {
    await using server = await start({ keepsNewestOnly: true });
    await publishSteps(server, 1, 2);
    await publishSteps(server, 1, 1);
    assert.deepEqual((await replay(server, mars())).sequences, [2, 3]);
  },

  async "while history is scanned, a watch beats and a replay is silent"({ start }) {
    await using server = await start({ batchSize: 1, batchDelayMs: 500, heartbeatMs: 1000 });
    await publishSteps(server, 1, 5);
    const body = mars({ step: { gt: 4 } }, { from_id: "1" });
    await using watch = await Stream.open(server, "watch", body);
    const [{ frames }] = await Promise.all([replay(server, body), watch.waitFor("replay:5")]);
    const scanning = watch.frames.slice(1, watch.frames.findIndex(({ data }) => data.id));
    assert.ok(scanning.length >= 2 && scanning.every(({ event }) => event === "heartbeat"));
    assert.deepEqual(frames.map(({ event }) => event).slice(0, 2), ["replay-control", "replay"]);
  },

  async "a watch is closed at its time limit"({ start }) {
    await using server = await start({ maxDurationMs: 1000 });
    await using stream = await Stream.open(server, "watch", mars());
    await stream.follow();
    assert.deepEqual(stream.outline, ["connection_established", "max_duration_reached"]);
    assert.equal(stream.frames[0].data.connection_will_close_in_seconds, 1);
  },

  async "a shutdown is announced, and an empty server counts from 1 again"({ start }) {
    await using server = await start();
    await publishSteps(server, 1, 3);
    await using stream = await Stream.open(server, "watch", mars());
    await stream.waitFor("connection_established");
    await Promise.all([server.restartEmpty(), stream.follow()]);
    assert.deepEqual(stream.outline, ["connection_established", "server_shutdown"]);
    await publishSteps(server, 1, 1);
    assert.deepEqual((await replay(server, mars())).sequences, [1]);
  },

  async "a reader that lags loses live notifications in memory, without a word"({ start, isInMemory }) {
    await using server = await start({ keepsNewestOnly: true, liveBuffer: 1024 });
    await using stream = await Stream.open(server, "watch", mars({ class: "od" }));
    await overrun(server);
    await publishSteps(server, 301, 301);
    const outline = await stream.waitFor("live:1401");
    assert.deepEqual(outline.filter((word) => !word.startsWith("live:")), ["connection_established"]);
    assert.equal(stream.sequences.length < 301, isInMemory);
    assert.deepEqual((await replay(server, mars({ class: "od" }))).sequences, [...range(1, 300), 1401]);
  },
};
