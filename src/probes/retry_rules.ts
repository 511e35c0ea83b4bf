// Places stored alerts, and keeps a receiver from hearing of the end of an incident that it never heard of.
import { byKey, type Service } from "../config/services.ts";
import { type ListRef, locate } from "../delivery/list_ref.ts";
import type { Owner } from "../delivery/owner.ts";
import { ParkedStore } from "../delivery/parked.ts";
import type { Consequences, KindRules, Placement } from "../delivery/retry_rules.ts";
import type { Scheduler } from "../delivery/scheduler.ts";
import { type Stored, StoredDeliveries } from "../delivery/stored.ts";
import type { Notification } from "../model/notification.ts";
import type { Store } from "../store/store.ts";
import type { Clock } from "../util/clock.ts";
import { BellhopError } from "../util/errors.ts";
import { sha256 } from "../util/hash.ts";
import { alertOwner, receiverOf, targetShapes } from "./alert_routes.ts";
import { RECOVERY_AWAITED } from "./machine.ts";
import { stateTable } from "./state_store.ts";
import { seriesKey, type Transition, transitionOf } from "./transition.ts";

/** The targets of failures that were dropped unsent, by incident and id. Their recovery may park later. */
const UNSENT_FAILURES = "unsent-failures";
const ALERTS_AT_ONCE = 16;

/** One target's alert. */
interface Member {
  readonly id: string;
  readonly slot: Transition["transition"];
  readonly ref: ListRef;
}

function incidentKey(transition: Transition): string {
  return sha256(`${seriesKey(transition)} ${transition.incident_id}`).slice(0, 24);
}

function memberOf({ id, ref }: Stored, { transition }: Transition): Member {
  return { id, slot: transition, ref: ref! };
}

export class AlertRules implements KindRules {
  #store: StoredDeliveries;
  #setups = new WeakMap<readonly Service[], { byName: ReadonlyMap<string, Service>; owner: Owner }>();
  #parked: Promise<Map<string, Member[]>> | undefined;

  /** `services` are today's, and may change with a reload. */
  constructor(
    private readonly journal: Store,
    private readonly clock: Clock,
    private readonly services: () => readonly Service[],
    private readonly liveScheduler?: () => Scheduler | undefined,
  ) {
    this.#store = new StoredDeliveries(journal);
  }

  get #setup(): { byName: ReadonlyMap<string, Service>; owner: Owner } {
    return this.#setups.getOrInsertComputed(this.services(), (services) => {
      const byName = byKey(services);
      return { byName, owner: alertOwner(byName) };
    });
  }

  place(stored: Stored, notification: Notification): Placement {
    const { byName, owner } = this.#setup;
    const service = byName.get(stored.listener);
    if (!service) {
      throw new BellhopError(
        `no service ${stored.listener} is configured`,
        "Give its file with --config, and set the variables that it reads",
      );
    }
    const transition = transitionOf(notification);
    const targets = service.onProbe[transition.transition];
    const first = locate(stored.ref!, targetShapes(targets));
    const key = first === undefined
      ? undefined
      : `${seriesKey(transition)} ${receiverOf(service, targets[first])}`;
    return { owner, live: this.liveScheduler?.(), concurrency: ALERTS_AT_ONCE, key, first };
  }

  async whyObsolete(stored: Stored, notification: Notification): Promise<string | undefined> {
    const transition = transitionOf(notification);
    if (transition.transition === "recovery") {
      return await this.#unheard(stored, transition) && "its failure never reached that receiver";
    }
    // A late failure would open an alert that no recovery is ever going to close.
    const { incident } = await stateTable(this.journal).get(seriesKey(transition)) ?? {};
    return incident === transition.incident_id ? undefined : "its incident is over";
  }

  async onDrop(stored: Stored, notification: Notification): Promise<Consequences> {
    const transition = transitionOf(notification);
    const unheard = await this.#unheard(stored, transition) ?? [];
    // Without a recovery the incident may be open, and the other failures still of use.
    const isOver = unheard.some(({ slot }) => slot === "recovery");
    const going = isOver ? unheard : [memberOf(stored, transition)];
    const expiresAt = this.clock.now() + RECOVERY_AWAITED;
    return {
      along: going.map(({ id }) => id).filter((id) => id !== stored.id),
      changes: going.filter(({ slot }) => slot === "failure").map(({ id, ref }) => (
        { table: UNSENT_FAILURES, key: `${incidentKey(transition)} ${id}`, value: ref, expiresAt }
      )),
    };
  }

  /**
   * If this alert's receiver was to hear of the failure and none of its targets did: the alert itself, and
   * the parked ones of its incident for that receiver.
   */
  async #unheard(stored: Stored, transition: Transition): Promise<Member[] | undefined> {
    const service = this.#setup.byName.get(stored.listener);
    if (!service) return undefined;
    const indexOf = ({ slot, ref }: Omit<Member, "id">): number | undefined =>
      locate(ref, targetShapes(service.onProbe[slot]));
    const receiverAt = (member: Member): string | undefined => {
      const index = indexOf(member);
      return index === undefined ? undefined : receiverOf(service, service.onProbe[member.slot][index]);
    };
    const own = memberOf(stored, transition);
    const receiver = receiverAt(own);
    const meant = service.onProbe.failure.flatMap((target, index) =>
      receiverOf(service, target) === receiver ? index : []
    );
    // A repeat may have got through where the failure did not.
    if (meant.length === 0 || meant.some((index) => service.onProbe.failure[index].repeat)) return undefined;

    const incident = incidentKey(transition);
    const members = [own];
    for (const member of (await (this.#parked ??= this.#readParked())).get(incident) ?? []) {
      const isOther = member.id !== own.id && receiverAt(member) === receiver;
      if (isOther && await this.#store.get(member.id)) members.push(member);
    }
    const dropped = await this.journal.records.table<ListRef>(UNSENT_FAILURES)
      .scan({ from: `${incident} `, to: `${incident}!` });
    const unsent = [
      ...members.filter(({ slot }) => slot === "failure").map(indexOf),
      ...dropped.map(([, ref]) => indexOf({ slot: "failure", ref })),
    ];
    return meant.every((index) => unsent.includes(index)) ? members : undefined;
  }

  /** By incident, which only a notification names. */
  async #readParked(): Promise<Map<string, Member[]>> {
    const byIncident = new Map<string, Member[]>();
    for await (const parked of new ParkedStore(this.journal).scan()) {
      const notification = parked.kind === "on_probe" && await this.#store.notificationOf(parked);
      if (!notification) continue;
      const transition = transitionOf(notification);
      byIncident.getOrInsert(incidentKey(transition), []).push(memberOf(parked, transition));
    }
    return byIncident;
  }
}
