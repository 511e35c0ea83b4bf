// What a server answers to ordinary requests, and to those that it refuses.
import assert from "node:assert/strict";
import { SCHEMAS } from "../schema.ts";
import { type Cases, mars, post, replay, Stream } from "./wire.ts";

const OD = { class: "od", step: 1 };
const SQUARE = "0,0,0,1,1,1,1,0,0,0";
const weather = (identifier: object) => ({ event_type: "weather", identifier });

const REFUSED: [endpoint: string, body: unknown, code: string, status?: number][] = [
  ["watch", "{", "INVALID_JSON"],
  ["watch", mars({}, { from: "1" }), "UNKNOWN_FIELD"],
  ["watch", { event_type: "mars" }, "INVALID_REQUEST_SHAPE"],
  ["watch", mars({}, { from_id: 1 }), "INVALID_REQUEST_SHAPE"],
  ["watch", { event_type: "venus", identifier: {} }, "UNKNOWN_EVENT_TYPE"],
  ["watch", weather({}), "INVALID_WATCH_REQUEST"],
  ["watch", weather({ region: "north", polygon: SQUARE, point: "0,0" }), "INVALID_WATCH_REQUEST"],
  ["watch", weather({ region: "north", polygon: "0,0,0,1,1,1" }), "INVALID_WATCH_REQUEST"],
  ["watch", mars({ class: "xx" }), "INVALID_WATCH_REQUEST"],
  ["watch", mars({ colour: "red" }), "INVALID_WATCH_REQUEST"],
  ["watch", mars({ class: null }), "INVALID_WATCH_REQUEST"],
  ["watch", mars({ class: ["od"] }), "INVALID_WATCH_REQUEST"],
  ["watch", mars({ class: { gt: 1 } }), "INVALID_WATCH_REQUEST"],
  ["watch", mars({ step: "six" }), "INVALID_WATCH_REQUEST"],
  ["watch", mars({ step: { gt: 1, lt: 5 } }), "INVALID_WATCH_REQUEST"],
  ["watch", mars({}, { from_id: "x" }), "INVALID_WATCH_REQUEST"],
  ["watch", mars({}, { from_date: "2026-06-01" }), "INVALID_WATCH_REQUEST"],
  ["watch", mars({}, { from_id: "1", from_date: "1" }), "INVALID_WATCH_REQUEST"],
  ["watch", mars({}, { from_id: "1", to_id: "2" }), "INVALID_WATCH_REQUEST"],
  ["replay", mars(), "INVALID_REPLAY_REQUEST"],
  ["replay", mars({}, { from_id: "2", to_id: "1" }), "INVALID_REPLAY_REQUEST"],
  ["replay", mars({}, { from_id: "1", to_id: "2", to_date: "1" }), "INVALID_REPLAY_REQUEST"],
  ["notification", mars({ class: "od" }), "INVALID_NOTIFICATION_REQUEST"],
  ["notification", mars({ ...OD, colour: "red" }), "NOTIFICATION_PROCESSING_FAILED", 500],
  ["notification", mars({ ...OD, class: "xx" }), "INVALID_NOTIFICATION_REQUEST"],
  ["notification", mars({ ...OD, step: { gt: 1 } }), "INVALID_NOTIFICATION_REQUEST"],
];

export const REQUEST_CASES: Cases = {
  async "a publication gets a receipt without a sequence"({ start }) {
    await using server = await start();
    const reply = await post(server, "notification", mars(OD, { payload: { b: "ü", a: [1.5, null] } }));
    const { processed_at, ...receipt } = await reply.json();
    assert.deepEqual(receipt, { status: "success", request_id: reply.headers.get("x-request-id") });
    assert.match(processed_at, /^[\d-]{10}T[\d:]{8}Z$/);
    const [{ data }] = (await replay(server, mars())).notifications;
    assert.equal(JSON.stringify(data.payload), '{"a":[1.5,null],"b":"ü"}');
  },

  async "bad requests are refused with a code"({ start }) {
    await using server = await start();
    for (const [endpoint, body, code, status = 400] of REFUSED) {
      const reply = await post(server, endpoint, body);
      const refusal = reply.ok ? await reply.body!.cancel() ?? {} : await reply.json();
      const answer = [reply.status, refusal.code, typeof refusal.message];
      assert.deepEqual(answer, [status, code, "string"], JSON.stringify([endpoint, body, refusal]));
      if (refusal.code === "UNKNOWN_EVENT_TYPE") {
        assert.deepEqual(refusal.configured_event_types, ["mars", "weather"]);
      }
    }
  },

  async "schemas are listed and shown, to anybody"({ start }) {
    await using server = await start({ authorization: "Bearer right" });
    const get = async (path: string) => {
      const reply = await fetch(`${server.url}/api/v1/schema${path}`);
      return [reply.status, await reply.json()];
    };
    const [, { event_types, ...list }] = await get("");
    assert.deepEqual(event_types.sort(), ["mars", "weather"]);
    assert.deepEqual(list, { schema: SCHEMAS, status: "success", total_schemas: 2 });
    assert.deepEqual(await get("/mars"), [200, {
      event_type: "mars",
      schema: SCHEMAS.mars,
      status: "success",
    }]);
    const [status, { available_types, message }] = await get("/venus");
    assert.deepEqual([status, available_types.sort()], [404, ["mars", "weather"]]);
    assert.equal(message, "Event type 'venus' not found");
  },

  async "missing or wrong credentials get a 401"({ start }) {
    await using server = await start({ authorization: "Bearer right" });
    for (const headers of [{}, { Authorization: "Bearer wrong" }]) {
      for (const endpoint of ["watch", "replay", "notification"]) {
        const body = mars(OD, endpoint === "replay" ? { from_id: "1" } : {});
        const reply = await post(server, endpoint, body, headers);
        assert.deepEqual([reply.status, (await reply.json()).code], [401, "UNAUTHORIZED"]);
        assert.match(reply.headers.get("www-authenticate")!, /Bearer/);
      }
    }
    await using stream = await Stream.open(server, "watch", mars(), { Authorization: "Bearer right" });
    await stream.waitFor("connection_established");
  },
};
