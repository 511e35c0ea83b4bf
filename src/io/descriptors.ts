/** The share of the file descriptors that each kind of work may hold. The rest is for deliveries and files. */
const SHARES = { connections: 0.25, samples: 0.25, alerts: 0.125 };

let limit: number | undefined;

/** How many files this process may open. Deno raises that to the hard limit at its start. */
function descriptorLimit(): number {
  return limit ??= Number(new TextDecoder().decode(
    new Deno.Command("/bin/sh", { args: ["-c", "ulimit -n"] }).outputSync().stdout,
  )) || Infinity;
}

export function descriptorBudget(work: keyof typeof SHARES): number {
  return Math.floor(descriptorLimit() * SHARES[work]);
}

/** Throws if no descriptor is free just now. */
export function checkSpareDescriptor(): void {
  Deno.openSync("/dev/null").close();
}
