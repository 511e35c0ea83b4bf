// The client's own `connect`, with sockets that cannot end the process.
import type { Socket } from "node:net";
import {
  type NatsConnection,
  NatsConnectionImpl,
  type NodeConnectionOptions,
  setTransportFactory,
} from "@nats-io/transport-node";
import { nodeResolveHost, NodeTransport } from "@nats-io/transport-node/lib/node_transport.js";

/** The client strips a socket of its listeners, and a reset that is already on its way would be uncaught. */
function keepErrorListener<Kind extends Socket>(socket: Kind): Kind {
  const removeAll = socket.removeAllListeners.bind(socket);
  const ignore = (): void => {};
  socket.removeAllListeners = (...event: [string?]) => removeAll(...event).on("error", ignore);
  return socket.on("error", ignore);
}

class Transport extends NodeTransport {
  override dial(...server: Parameters<NodeTransport["dial"]>): ReturnType<NodeTransport["dial"]> {
    return super.dial(...server).then(keepErrorListener);
  }

  override startTLS(): ReturnType<NodeTransport["startTLS"]> {
    return super.startTLS().then(keepErrorListener);
  }
}

export function connect(options: NodeConnectionOptions): Promise<NatsConnection> {
  setTransportFactory({ factory: () => new Transport(), dnsResolveFn: nodeResolveHost });
  return NatsConnectionImpl.connect(options);
}
