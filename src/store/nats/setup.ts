// The stream and the buckets of one installation.
import {
  JetStreamApiCodes,
  JetStreamApiError,
  type JetStreamManager,
  StorageType,
  type StreamInfo,
} from "@nats-io/jetstream";
import { type KV, Kvm } from "@nats-io/kv";
import { nanos, TimeoutError } from "@nats-io/transport-node";
import type { JournalSettings } from "../../config/journal.ts";
import { DAY, MINUTE, SECOND } from "../../util/duration.ts";
import { BellhopError } from "../../util/errors.ts";
import { allEvents } from "./names.ts";

/** How long the claim of a dead worker lasts. */
export const LEASE_LIFE = 15 * SECOND;
/**
 * The most that a bucket allows. Tables delete old revisions themselves, since one that the server drops can come
 * back after a crash: https://github.com/nats-io/nats-server/issues/8505
 */
export const TABLE_HISTORY = 64;

export function isApiError(error: unknown, ...codes: number[]): boolean {
  return error instanceof JetStreamApiError && codes.includes(error.code);
}

export function tablesStream(installation: string): string {
  return `KV_${installation}_tables`;
}

/** It may ask twice: a replicated stream that is being made has no leader yet, and drops the request. */
export function streamInfo({ streams }: JetStreamManager, name: string): Promise<StreamInfo | undefined> {
  return streams.info(name)
    .catch((error) => error instanceof TimeoutError ? streams.info(name) : Promise.reject(error))
    .catch((error) =>
      isApiError(error, JetStreamApiCodes.StreamNotFound) ? undefined : Promise.reject(error)
    );
}

export async function findStream(manager: JetStreamManager, name: string): Promise<StreamInfo | undefined> {
  const info = await streamInfo(manager, name);
  if (!info || info.config.subjects?.includes(allEvents(name))) return info;
  throw new BellhopError(`the NATS stream ${name} belongs to another program`, "Set another journal.name.");
}

export async function ensureStream(
  manager: JetStreamManager,
  { name, replicas, retention }: JournalSettings,
): Promise<StreamInfo> {
  // No limits of its own: it would enforce them by dropping what a listener still needs.
  return await findStream(manager, name) ?? await manager.streams.add({
    name,
    subjects: [allEvents(name)],
    storage: StorageType.File,
    num_replicas: replicas,
    duplicate_window: nanos(Math.ceil(Math.max(MINUTE, Math.min(retention, DAY)))),
  });
}

export async function ensureBuckets(
  manager: JetStreamManager,
  { name, replicas }: JournalSettings,
): Promise<{ claims: KV }> {
  const buckets = new Kvm(manager.jetstream());
  // Direct reads may come from a replica that lags.
  const options = { replicas, allow_direct: false };
  await buckets.create(`${name}_tables`, { ...options, history: TABLE_HISTORY });
  return {
    claims: await buckets.create(`${name}_claims`, { ...options, history: 1, ttl: LEASE_LIFE }),
  };
}
