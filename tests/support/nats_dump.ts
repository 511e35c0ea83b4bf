// All that a JetStream server holds, as JSON that any version of the server can take back.
import assert from "node:assert/strict";
import { type JetStreamManager, jetstreamManager } from "@nats-io/jetstream";
import { connect, MsgHdrsImpl } from "@nats-io/transport-node";
import type { NatsServer } from "./nats.ts";

async function messagesOf({ streams }: JetStreamManager, stream: string, last: number) {
  const messages = [];
  for (let seq = 1; seq <= last; seq++) {
    const message = await streams.getMessage(stream, { seq });
    if (!message) continue;
    // What the writer expected held only at the time.
    const headers = [...message.header].filter(([name]) => !name.startsWith("Nats-Expected-"));
    messages.push({
      seq,
      subject: message.subject,
      headers: Object.fromEntries(headers),
      text: message.string(),
    });
  }
  return messages;
}

export async function dump({ url }: NatsServer) {
  await using connection = await connect({ servers: url });
  const manager = await jetstreamManager(connection);
  return await Array.fromAsync(manager.streams.list(), async ({ config, state }) => ({
    config,
    // Those that expire are claims, which end with their worker.
    messages: config.max_age ? [] : await messagesOf(manager, config.name, state.last_seq),
    consumers: await Array.fromAsync(
      manager.consumers.list(config.name),
      ({ config, ack_floor }) => ({ config, acknowledged: ack_floor.stream_seq }),
    ),
  }));
}

/** Messages get back their sequences, but have the present time. */
export async function restore({ url }: NatsServer, streams: Awaited<ReturnType<typeof dump>>): Promise<void> {
  await using connection = await connect({ servers: url });
  const manager = await jetstreamManager(connection);
  const client = manager.jetstream();
  for (const { config, messages, consumers } of streams) {
    await manager.streams.add(config);
    let last = 0;
    for (const { seq, subject, headers, text } of messages) {
      while (++last < seq) {
        await manager.streams.deleteMessage(config.name, (await client.publish(subject)).seq);
      }
      assert.equal(
        (await client.publish(subject, text, { headers: MsgHdrsImpl.fromRecord(headers) })).seq,
        seq,
      );
    }
    for (const { acknowledged, ...each } of consumers) {
      const consumer = client.consumers.getConsumerFromInfo(
        await manager.consumers.add(config.name, each.config),
      );
      for (let seq = 0; seq < acknowledged;) {
        const message = (await consumer.next())!;
        await message.ackAck();
        seq = message.seq;
      }
    }
  }
}
