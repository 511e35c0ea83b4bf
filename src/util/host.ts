/** Whether a host, as `URL.hostname` spells it, can only be this machine. */
export function isLoopback(hostname: string): boolean {
  return /^(localhost|.+\.localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** An IPv6 address as sockets take it. Any other host is unchanged. */
export function withoutBrackets(hostname: string): string {
  return hostname.replace(/^\[(.*)\]$/, "$1");
}

/** A host as a URL spells it. */
export function withBrackets(host: string): string {
  return host.includes(":") ? `[${host}]` : host;
}
