import { connect, createServer, type Socket } from "node:net";
import { createServer as createTlsServer } from "node:tls";
import { once } from "node:events";

/** An HTTP and SOCKS5 proxy on loopback. Whatever it is asked for, it connects to `port` on loopback. */
export async function startProxy(port: number, tls?: { cert: string; key: string }) {
  const sockets = new Set<Socket>();
  const keep = (socket: Socket) => (sockets.add(socket), socket.on("error", () => {}));
  const proxy = {
    /** The head of each HTTP request, or "SOCKS". */
    requests: [] as string[],
    /** The answer to CONNECT. */
    status: 200,
    address: "",
    [Symbol.dispose]() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
  async function serve(client: Socket) {
    const [first] = await once(keep(client), "data");
    const isSocks = first[0] === 5;
    proxy.requests.push(isSocks ? "SOCKS" : String(first).split("\r\n\r\n")[0]);
    if (isSocks) {
      client.write(Uint8Array.of(5, 0));
      await once(client, "data");
      client.write(Uint8Array.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
    }
    const isConnect = String(first).startsWith("CONNECT ");
    if (isConnect) client.write(`HTTP/1.1 ${proxy.status} X\r\n\r\n`);
    const upstream = keep(connect(port, "127.0.0.1"));
    if (!isSocks && !isConnect) upstream.write(first);
    client.pipe(upstream).pipe(client);
  }
  const server = tls ? createTlsServer(tls, serve) : createServer(serve);
  await once(server.listen(0, "127.0.0.1"), "listening");
  proxy.address = `127.0.0.1:${(server.address() as { port: number }).port}`;
  return proxy;
}
