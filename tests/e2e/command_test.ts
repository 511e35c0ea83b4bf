import assert from "node:assert/strict";
import { BELLHOP_LINE, until, Workspace } from "../support/bellhop.ts";
import {
  assertFailed,
  assertHides,
  assertSucceeded,
  dispatch,
  listenerFile,
  MARS,
  MARS_JSON,
  withPayload,
} from "../support/dispatch.ts";
import { isRunning } from "../support/process.ts";

const run = (command: string, keys = {}) => [{ type: "command", command, ...keys }];

/** What a command, run to success, writes to the file `out`. */
async function outputOf(command: string, keys = {}, input: unknown = MARS, env = {}) {
  using space = new Workspace();
  assertSucceeded(await dispatch(run(command, keys), [input], { space, env }));
  return space.read("out");
}

Deno.test("a command gets the AVISO variables, and neither credentials nor stale ones", async () => {
  const input = { ...MARS, identifier: { "class": "od", "grid-size": [1, 2], "é1": null } };
  const env = {
    AVISO_TOKEN: "t",
    AVISO_USERNAME: "u",
    AVISO_PASSWORD: "p",
    AVISO_IDENTIFIER_OLD: "o",
    AVISO_OTHER: "kept",
  };
  const out = await outputOf("env | grep ^AVISO_ > out", {}, input, env);
  assert.deepEqual(out.trim().split("\n").sort(), [
    "AVISO_EVENT_TYPE=mars",
    "AVISO_IDENTIFIER_CLASS=od",
    "AVISO_IDENTIFIER_GRID_SIZE=[1,2]",
    "AVISO_IDENTIFIER__1=null",
    `AVISO_NOTIFICATION_JSON=${JSON.stringify(input)}`,
    "AVISO_OTHER=kept",
    'AVISO_PAYLOAD_JSON={"location":"s3://b/k"}',
    "AVISO_SEQUENCE=42",
  ]);
});

Deno.test("of two identifiers with one variable name, the later in key order wins", async () => {
  const input = { ...MARS, identifier: { "a_b": "later", "a-b": "earlier" } };
  assert.equal(await outputOf("printf $AVISO_IDENTIFIER_A_B > out", {}, input), "later");
});

Deno.test("env is literal and has the last word; a variable used in the template is withheld", async () => {
  const env = { AVISO_SEQUENCE: "mine", RAW: "{{ env.KEY }}" };
  const out = await outputOf('echo {{ env.KEY }} "$KEY" "$AVISO_SEQUENCE" "$RAW" > out', { env }, MARS, {
    KEY: "k",
  });
  assert.equal(out, "k  mine {{ env.KEY }}\n");
});

Deno.test("a command runs in working_dir; what it prints is discarded", async () => {
  using space = new Workspace();
  space.write("sub/keep", "");
  const result = await dispatch(
    run("pwd > out; echo noise; echo noise >&2", { working_dir: "sub" }),
    [MARS],
    { space },
  );
  assertSucceeded(result);
  assert.equal(space.read("sub/out"), `${space.path("sub")}\n`);
  assert.doesNotMatch(result.stdout + result.stderr, /noise/);
});

Deno.test("standard input is empty unless stdin is true", async () => {
  assert.equal(await outputOf("cat > out"), "");
  assert.equal(await outputOf("cat > out", { stdin: true }), `${MARS_JSON}\n`);
});

Deno.test("a publisher's shell syntax stays text", async () => {
  const text = `'"; touch pwned; $(touch pwned) \`touch pwned\` * \\\n$HOME`;
  const value = "{{ notification.payload }}";
  const out = await outputOf(
    `printf '%s|' ${value} "${value}" '${value}' > out; test ! -e pwned`,
    {},
    withPayload(text),
  );
  assert.equal(out, `${text}|`.repeat(3));
});

const LARGE = withPayload("é".repeat(100_000));

Deno.test("a 200 KB field arrives on stdin and in a file that is then removed", async () => {
  using space = new Workspace();
  const command =
    'cat > piped; cp "$AVISO_NOTIFICATION_FILE" copy; printf %s "$AVISO_NOTIFICATION_FILE" > name; echo "$AVISO_SEQUENCE ${AVISO_PAYLOAD_JSON-unset}" > out';
  assertSucceeded(await dispatch(run(command, { stdin: true }), [LARGE], { space }));
  assert.deepEqual([JSON.parse(space.read("piped")), JSON.parse(space.read("copy"))], [LARGE, LARGE]);
  assert.equal(space.read("out"), "42 unset\n");
  assert.equal(space.exists(space.read("name")), false);
});

Deno.test("a variable that is left out for its size is logged", async () => {
  const result = await dispatch(run("true"), [LARGE]);
  assertSucceeded(result);
  assert.match(result.stderr, /WARN.*without AVISO_PAYLOAD_JSON \(too large\), AVISO_NOTIFICATION_JSON /);
});

Deno.test("a command need not read a large stdin", async () => {
  assert.equal(await outputOf("echo ran > out", { stdin: true }, LARGE), "ran\n");
});

Deno.test("many identifiers that together pass the kernel's limit still let the command run", async () => {
  const identifier = Object.fromEntries(
    Array.from({ length: 40 }, (_, index) => [`k${index}`, "x".repeat(100_000)]),
  );
  const out = await outputOf('cp "$AVISO_NOTIFICATION_FILE" out', {}, { ...MARS, identifier });
  assert.deepEqual(JSON.parse(out).identifier, identifier);
});

Deno.test("a 200 KB value in the command line fails, with a hint that names stdin", async () => {
  const result = await dispatch(run("echo {{ notification.payload }}"), [LARGE]);
  assertFailed(result, /notification.payload is too large for a command line\n +Hint: Set stdin: true/);
});

Deno.test("a NUL in a value is a clear error, and the hint's way out works", async () => {
  const input = { ...MARS, identifier: { name: "a\0b" } };
  const error = /notification.identifier.name holds a NUL character.*\n +Hint: Set stdin: true/;
  assertFailed(await dispatch(run("true"), [input]), error);
  assertFailed(
    await dispatch(run("echo {{ notification.identifier.name }}", { stdin: true }), [input]),
    error,
  );
  assert.deepEqual(JSON.parse(await outputOf("cat > out", { stdin: true }, input)), input);
});

Deno.test("a program that is missing, not executable or killed is told apart", async () => {
  assertFailed(
    await dispatch(run("no-such-program")),
    /command exited 127: .*no-such-program.*\n +Hint: The shell did not find/,
  );
  assertFailed(await dispatch(run("./listeners.yaml")), /command exited 126: .*\n +Hint: .*executable/);
  assertFailed(await dispatch(run("kill -9 $$")), /command exited -1: <empty>\n +Hint: A signal/);
});

Deno.test("a failure shows the last 4 KiB of stderr, without the template's secrets", async () => {
  const command = "head -c 5000000 /dev/zero | tr '\\0' x >&2; printf ' {{ env.KEY }}' >&2; exit 9";
  const result = await dispatch(run(command), [MARS], { env: { KEY: "hunter2" } });
  assertFailed(result, `command exited 9: ${"x".repeat(4088)} ***\n`);
  assertHides(result, "hunter2");
});

Deno.test("a timeout ends the whole process tree", async () => {
  using space = new Workspace();
  const command = "sleep 300 & echo $! >> pids; sh -c 'echo $$ >> pids; exec sleep 300'";
  // On a slow machine the time may run out before both have started.
  for (let seconds = 0.5; space.lines("pids").length < 2; seconds *= 2) {
    space.write("pids", "");
    assertFailed(
      await dispatch(run(command, { timeout: `${seconds}s` }), [MARS], { space }),
      "trigger timed out",
    );
  }
  await until(() => !space.lines("pids").some(isRunning));
});

Deno.test("a child left in the background neither holds up the run nor is killed", async () => {
  using space = new Workspace();
  const result = await dispatch(run("sleep 300 & echo $! > pid; echo why >&2; exit 4"), [MARS], { space });
  const [pid] = space.lines("pid");
  assert.ok(isRunning(pid));
  Deno.kill(Number(pid), "SIGKILL");
  assertFailed(result, "command exited 4: why");
});

Deno.test("a working directory that cannot be entered is named", async () => {
  using space = new Workspace();
  Deno.mkdirSync(space.path("shut"), { mode: 0o400 });
  const file = listenerFile(space, [{ type: "command", command: "true", working_dir: "shut" }]);
  const withoutPrivilege = Deno.uid() === 0 ? "setpriv --bounding-set=-dac_override,-dac_read_search" : "";
  const result = await space.shell(`${withoutPrivilege} ${BELLHOP_LINE} dispatch ${file}`, {
    stdin: MARS_JSON,
  });
  assertFailed(result, "cannot enter the working directory shut");
});
