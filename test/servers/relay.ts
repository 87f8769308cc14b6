import { once } from "node:events";
import { connect, createServer } from "node:net";

/** The network between a store and a server that the test started, with faults on demand. */
export async function startRelay(t, { url, port }) {
  const sockets = new Set();
  const relay = {
    /** While true, what is sent in that direction goes nowhere. */
    dropsRequests: false,
    dropsReplies: false,
    /** Shown each piece of a request before it goes on. */
    onRequest: () => {},
    /** Breaks every connection, and carries all that is sent from then on. */
    reset() {
      for (const socket of sockets) socket.destroy();
      Object.assign(relay, { dropsRequests: false, dropsReplies: false, onRequest: () => {} });
    },
    close() {
      server.close();
      relay.reset();
    },
  };
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port, host: "127.0.0.1", noDelay: true });
    near.on("data", (bytes) => {
      relay.onRequest(bytes);
      if (!relay.dropsRequests) far.write(bytes);
    });
    far.on("data", (bytes) => relay.dropsReplies || near.write(bytes));
    for (const [socket, other] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(socket.on("error", () => {}).on("close", () => other.destroy()));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(relay.close);
  return Object.assign(relay, { url: url.replace(`:${port}`, `:${server.address().port}`) });
}
