// The peer of the Aviso row. Usage: fetch_loop.ts URL FILE, which posts each line of FILE, one at a time,
// and prints its processor time in seconds.
const [url, file] = Deno.args;
const headers = { "Content-Type": "application/json" };
for (const body of Deno.readTextFileSync(file).split("\n")) {
  await (await fetch(url, { method: "POST", headers, body })).bytes();
}
const { user, system } = process.cpuUsage();
console.log(String((user + system) / 1e6));
