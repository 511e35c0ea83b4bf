// The proxy variables, read by the rules that `fetch` has in Deno, so that both transports take one route.
import type { BlockList } from "node:net";
import type { Env } from "../util/env.ts";
import { withoutBrackets } from "../util/host.ts";
import { registerSecretsIn } from "../model/secrets.ts";
import { TransportError } from "./transport_error.ts";

export const PROXY_RULE = "must be a proxy's URL, such as http://proxy.example:3128, with a port up to 65535";

interface Variable {
  readonly name: string;
  /** Null if the value is not a URL. */
  readonly url: URL | null;
}

/** The first of these that is set. Like `fetch`, it passes over a scheme that it does not know. */
function firstVariable(env: Env, names: string[]): Variable | undefined {
  for (const name of names.flatMap((name) => [name, name.toLowerCase()])) {
    const value = env(name)?.trim();
    if (!value) continue;
    const scheme = /^(\w+):\//.exec(value)?.[1];
    if (scheme && !/^(https?|socks5h?)$/i.test(scheme)) continue;
    const url = URL.parse(scheme ? value : `http://${value}`);
    if (url) registerSecretsIn(url.href);
    return { name, url: url?.hostname ? url : null };
  }
}

function ipFamily(host: string): "ipv4" | "ipv6" | undefined {
  const version = process.getBuiltinModule("node:net").isIP(host);
  return version === 0 ? undefined : version === 4 ? "ipv4" : "ipv6";
}

/** Hosts that are reached directly: addresses, networks, domains with their subdomains, or `*` for every name. */
class NoProxy {
  #domains: string[] = [];
  #networks: BlockList = new (process.getBuiltinModule("node:net").BlockList)();

  constructor(list: string) {
    for (const entry of list.split(",").map((each) => each.trim()).filter(Boolean)) {
      const [, address, prefix] = /^(.*?)(?:\/(\d+))?$/s.exec(entry)!;
      const family = ipFamily(address);
      const bits = family === "ipv4" ? 32 : 128;
      const length = Number(prefix ?? bits);
      if (family && length <= bits) this.#networks.addSubnet(address, length, family);
      else this.#domains.push(entry.replace(/^\./, ""));
    }
  }

  has(host: string): boolean {
    const family = ipFamily(host);
    if (family) return this.#networks.check(host, family);
    return this.#domains.some((domain) => domain === "*" || host === domain || host.endsWith(`.${domain}`));
  }
}

export class Proxies {
  #http: Variable | undefined;
  #https: Variable | undefined;
  #noProxy: NoProxy | undefined;

  constructor(private readonly env: Env) {
    // Under CGI, a request's Proxy header arrives as HTTP_PROXY.
    const isCgi = env("REQUEST_METHOD") !== undefined;
    this.#http = firstVariable(env, isCgi ? ["ALL_PROXY"] : ["ALL_PROXY", "HTTP_PROXY"]);
    this.#https = firstVariable(env, ["ALL_PROXY", "HTTPS_PROXY"]);
  }

  /** The names of the variables that break PROXY_RULE. */
  get invalid(): string[] {
    return [...new Set([this.#http, this.#https].flatMap((each) => each?.url === null ? [each.name] : []))];
  }

  /** The proxy for this URL, if any. Throws if its variable is invalid, where `fetch` would use port 80. */
  for({ protocol, hostname }: URL): URL | undefined {
    const variable = protocol === "https:" ? this.#https : this.#http;
    if (!variable) return undefined;
    this.#noProxy ??= new NoProxy(this.env("NO_PROXY") ?? this.env("no_proxy") ?? "");
    if (this.#noProxy.has(withoutBrackets(hostname))) return undefined;
    if (variable.url) return variable.url;
    throw new TransportError("local", `${variable.name} ${PROXY_RULE}`, { hint: "Correct it, or unset it." });
  }
}

export function isSocks({ protocol }: URL): boolean {
  return protocol.startsWith("socks");
}

export function hasCredentials({ username, password }: URL): boolean {
  return username !== "" || password !== "";
}
