// A TCP proxy on loopback that can stand for a network which drops every packet.
import { once } from "node:events";
import { connect, createServer } from "node:net";

/** Gives the database's URL by way of the proxy. */
export async function startProxy(databaseUrl) {
  const target = new URL(databaseUrl);
  const sockets = new Set();
  let cuts = 0;
  let isCut = false;

  function keep(socket) {
    sockets.add(socket);
    return socket.on("error", () => {}).on("close", () => sockets.delete(socket));
  }

  const server = createServer({ noDelay: true }, (client) => {
    keep(client).resume();
    if (isCut) return;
    const database = keep(connect({ port: target.port, host: target.hostname, noDelay: true }));
    const madeAt = cuts;
    for (const [from, to] of [
      [client, database],
      [database, client],
    ]) {
      from.on("data", (bytes) => madeAt === cuts && to.write(bytes));
      from.on("close", () => madeAt === cuts && to.end());
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: Object.assign(new URL(target), { port: server.address().port }).href,
    /** From now on nothing passes, and neither side is told. The connections made until `heal` stay dead for ever. */
    cut() {
      isCut = true;
      cuts++;
    },
    heal() {
      isCut = false;
    },
    close() {
      for (const socket of sockets) socket.destroy();
      server.close();
    },
  };
}
