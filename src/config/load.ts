import * as v from "valibot";
import type { Env } from "../util/env.ts";
import {
  chosen,
  converted,
  type Field,
  filledText,
  mapOf,
  mapping,
  text,
  withDefault,
} from "../model/fields.ts";
import { isObject } from "../util/json.ts";
import { registerTrigger } from "../triggers/kind.ts";
import { ConfigError, type Problem } from "./error.ts";
import { Place } from "./file.ts";
import { httpField, type HttpSettings, OWN_EVENTS } from "./http.ts";
import { CLUSTER_KEYS, journalField, type JournalSettings } from "./journal.ts";
import { allTriggers, type Listener, type ListenerContext, readListener } from "./listeners.ts";
import { type MaintenanceWindow, readMaintenance } from "./maintenance.ts";
import type { Asset, Assets } from "./on_probe.ts";
import { readSchedules, type Schedule, scheduleNames } from "./schedules.ts";
import { readServices, type Service } from "./services.ts";
import { settingFields, type Settings, TOP_LEVEL_KEYS } from "./settings.ts";
import { readExpanded } from "./variables.ts";

export interface LoadedConfig {
  /** The files that were read, the config file first. */
  readonly files: readonly string[];
  /** Those whose listeners and services count. */
  readonly listFiles: readonly string[];
  readonly settings: Settings;
  /** From a flag, a variable or the settings. */
  readonly baseUrl: string | undefined;
  readonly listeners: readonly Listener[];
  readonly listenerContext: ListenerContext;
  readonly schedules: readonly Schedule[];
  readonly services: readonly Service[];
  readonly maintenance: readonly MaintenanceWindow[];
  readonly http: HttpSettings | undefined;
  /** Event types that only bellhop itself, its hooks and its schedules may publish. */
  readonly reservedEvents: readonly string[];
  readonly journal: JournalSettings;
  /** Hooks of an `http` section that a later file replaced, and which that file lacks. */
  readonly lostHooks: readonly Place[];
  /** A warning for each manifest that holds more than bellhop reads. */
  readonly skipped: readonly Problem[];
}

interface LoadOptions {
  readonly configFile?: string;
  /** Their lists, joined, replace the config file's. Their other keys replace its keys one by one. */
  readonly files: readonly string[];
  readonly env: Env;
  /** From a flag or a variable, which beats `base_url`. */
  readonly baseUrl?: string;
  /** Notifications come from a file, so every filter is applied here. */
  readonly readsFile?: boolean;
  /** Leave out the schedules, services and `http` if they do not load. A shell often lacks the daemon's secrets. */
  readonly outline?: boolean;
}

const assetFile = converted(filledText, (path): Asset => ({ path }));
const assetText = mapping({ text });

export const assetsField = withDefault(
  mapOf(chosen<Asset>([assetFile, assetText], (input) => isObject(input) ? assetText : assetFile)),
  {},
);

const topLevel = mapping(Object.fromEntries(TOP_LEVEL_KEYS.map((key) => [key, v.optional(v.unknown())])));

function readSettings(top: Place): Settings {
  const fields = Object.entries<Field<unknown>>(settingFields);
  const written = fields.map(([key, field]) => [key, top.at(key).read(field)]);
  const settings: Settings = Object.fromEntries(written.filter(([, value]) => value !== undefined));
  if (settings.data_dir) settings.data_dir = top.beside(settings.data_dir);
  if (settings.tls) settings.tls.ca_bundle = settings.tls.ca_bundle.map((path) => top.beside(path));
  return settings;
}

function readAssets(tops: Place[]): Assets {
  const assets = new Map<string, Asset>();
  for (const top of tops) {
    const written = top.at("assets").read(assetsField) ?? {};
    for (const [name, asset] of Object.entries(written)) {
      assets.set(name, "path" in asset ? { path: top.beside(asset.path) } : asset);
    }
  }
  return assets;
}

function readJournal(place: Place | undefined, env: Env): JournalSettings {
  const settings = place && readExpanded(place, journalField, env);
  if (!place || !settings) return v.parse(journalField, {});
  for (const key of settings.url.length === 0 ? CLUSTER_KEYS : []) {
    if (place.at(key).value !== undefined) place.at(key).report("applies only together with url");
  }
  const { creds, ca_bundle } = settings;
  return {
    ...settings,
    creds: creds && place.beside(creds),
    ca_bundle: ca_bundle.map((path) => place.beside(path)),
  };
}

function hookNames(http: Place | undefined): string[] {
  const hooks = http?.at("hooks").value;
  return Object.keys(isObject(hooks) ? hooks : {});
}

/** Reads and checks the files. Throws a ConfigError that lists every problem in them. */
export function load(options: LoadOptions): LoadedConfig {
  const { env, readsFile = false } = options;
  const problems: Problem[] = [];
  const base = options.configFile === undefined ? [] : [Place.open(options.configFile, problems)];
  const given = options.files.map((file) => Place.open(file, problems));
  const tops = [...base, ...given];
  for (const top of tops) top.read(topLevel, top.value ?? {});

  // Files on the command line replace the config file's lists, even with nothing.
  const listTops = given.length > 0 ? given : base;
  const itemsOf = (key: string): Place[] => listTops.flatMap((top) => top.at(key).items());
  const section = (key: string): Place | undefined =>
    tops.findLast(({ value }) => isObject(value) && Object.hasOwn(value, key))?.at(key);

  const settings: Settings = Object.assign({}, ...tops.map(readSettings));
  const baseUrl = options.baseUrl ?? (settings.base_url || undefined);
  const httpPlace = section("http");
  const hooks = hookNames(httpPlace);
  const reservedEvents = [...OWN_EVENTS, ...hooks, ...tops.flatMap(scheduleNames)];
  const lostHooks = tops.map((top) => top.at("http")).flatMap((place) =>
    hookNames(place).filter((name) => !hooks.includes(name)).map((name) => place.at("hooks", name))
  );
  const listenerContext: ListenerContext = {
    readsFile,
    defaultSource: (event) => baseUrl && !reservedEvents.includes(event) ? "aviso" : "journal",
  };
  const listeners = itemsOf("listeners").flatMap((place) => {
    const listener = readListener(place.value ?? null, listenerContext, (path, message, traits) => {
      place.at(...path).report(message, traits);
    });
    return listener ? [{ ...listener, place }] : [];
  });
  for (const spec of listeners.flatMap(allTriggers)) registerTrigger(spec, env);
  const journal = readJournal(section("journal"), env);

  const essential = problems.length;
  const schedules = readSchedules(base, given, hooks, env);
  const services = readServices(itemsOf("services"), readAssets(tops), env);
  const maintenance = readMaintenance(tops, env);
  const http = httpPlace && readExpanded(httpPlace, httpField, env);
  if (options.outline) problems.length = essential;

  const [files, listFiles] = [tops, listTops].map((places) => places.map(({ file }) => file));
  if (problems.length > 0) throw new ConfigError(inFileOrder(problems, files));
  return {
    files,
    listFiles,
    settings,
    baseUrl,
    listeners,
    listenerContext,
    schedules,
    services,
    maintenance,
    http,
    reservedEvents,
    journal,
    lostHooks,
    skipped: tops.flatMap(({ skipped }) => skipped ?? []),
  };
}

function inFileOrder(problems: Problem[], files: string[]): Problem[] {
  return problems.sort((a, b) =>
    files.indexOf(a.file ?? "") - files.indexOf(b.file ?? "") || (a.line ?? 0) - (b.line ?? 0)
  );
}
