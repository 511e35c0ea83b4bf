import assert from "node:assert/strict";
import { Workspace } from "../support/bellhop.ts";
import {
  alike,
  listenerFile,
  PROGRAMS,
  publish,
  records,
  sequences,
  serverWith,
  STATE,
} from "./client_pair.ts";

// Each filter has a cursor of its own, whose key both programs must compute alike.
const FILTERS = [
  "{}",
  "{ class: od }",
  "{ step: { in: [0, 12] }, class: od }",
  "{ step: 0012 }",
  "{ step: 12 }",
];

// The command fails at the sequence STOP_AT, which ends either program with all before it saved.
const listenerWith = (filter: string) => `
listeners:
  - event: mars
    identifiers: ${filter}
    triggers:
      - { type: command, command: 'test "$AVISO_SEQUENCE" != "$STOP_AT"' }
      - type: echo
`;

for (const order of [["aviso", "bellhop"], ["bellhop", "aviso"]] as const) {
  Deno.test(`${order.join(" and ")} take turns on one state.json, and miss and repeat nothing`, async () => {
    await using server = await serverWith();
    for (let count = 0; count < 7; count++) await publish(server, "null");
    using space = new Workspace();
    for (const filter of FILTERS) {
      space.write("l.yaml", listenerWith(filter));
      for (const [turn, name] of [...order, order[0]].entries()) {
        const env = { AVISO_BASE_URL: server.url, STOP_AT: String(2 * turn + 3) };
        const args = ["listen", "l.yaml", ...turn === 0 ? ["--from", "0"] : []];
        const result = await space.spawn([...PROGRAMS[name], ...args], { env }).exit();
        assert.deepEqual(
          sequences(result.stdout),
          [2 * turn + 1, 2 * turn + 2],
          `${filter}\n${result.stderr}`,
        );
        assert.equal(records(result, "client.resume.applied").length, turn === 0 ? 0 : 1);
      }
    }
    const saved = Object.values(JSON.parse(space.read(STATE)).checkpoints);
    assert.deepEqual(saved, FILTERS.map(() => ({ last_committed_sequence: 6, last_event_id: "mars@6" })));
  });
}

Deno.test("both write the same bytes to state.json", async () => {
  await using server = await serverWith("1", "2");
  const files = listenerFile({ type: "webhook", url: "{{ env.URL }}" });
  const args = ["listen", "--from", "0", "l.yaml"];
  const { aviso } = await alike(server, 1, { args, files, replies: [200, 404], written: [STATE] });
  assert.match(aviso.written[STATE]!, /"last_committed_sequence": 1,/);
});

Deno.test("both refuse a state.json that they cannot read, and leave it", async () => {
  await using server = await serverWith();
  for (const state of ["", "{", '{"version":2,"key_format_version":1,"checkpoints":{}}']) {
    const files = { ...listenerFile({ type: "echo" }), [STATE]: state };
    const { aviso } = await alike(server, 1, { args: ["listen", "l.yaml"], files, written: [STATE] });
    assert.equal(aviso.written[STATE], state);
  }
});
