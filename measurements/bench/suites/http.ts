import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { dirname, join } from "node:path";
import { CLI, coldEnv, compare, inScratch, perSecond, runlog, scaled } from "../harness.ts";

const CLIENTS = 32;

/** Together they stay within a run's default bound. */
const WARM_UP = scaled(400);
const TIMED = scaled(1600);

const EMPTY_HANDLER = `
  const app = new (require("hono").Hono)().post("/runs/:run/events", (c) => c.json({}, 201));
  require("@hono/node-server").serve({ fetch: app.fetch, hostname: "127.0.0.1", port: 0 }, ({ port }) =>
    console.log(JSON.stringify({ url: "http://127.0.0.1:" + port, token: "none" })));`;

/** One request at a time on a bare socket: Node's own client is slower than the empty handler, and would flatter us. */
function client({ url, token }, run: string, count: number): Promise<void> {
  const { host, hostname, port } = new URL(url);
  const body = JSON.stringify({ type: "x.spent", data: { model: "small", tokens: 812 } });
  const request = Buffer.from(
    `POST /runs/${run}/events HTTP/1.1\r\nHost: ${host}\r\nAuthorization: Bearer ${token}\r\n` +
      `Content-Type: application/json\r\nContent-Length: ${body.length}\r\n\r\n${body}`,
  );
  return new Promise((resolve, reject) => {
    const socket = connect({ host: hostname, port: Number(port), noDelay: true }).on("error", reject);
    let reply = "";
    socket.setEncoding("latin1").on("data", (chunk) => {
      if (!(reply += chunk).endsWith("}")) return;
      if (!reply.startsWith("HTTP/1.1 201")) return reject(new Error(reply));
      reply = "";
      if (--count > 0) socket.write(request);
      else socket.end(resolve);
    });
    socket.write(request);
  });
}

async function rateOf(args: string[]): Promise<number> {
  const child = spawn(process.execPath, args, { cwd: dirname(CLI), env: coldEnv, stdio: ["ignore", "pipe", "ignore"] });
  const closed = once(child, "close");
  try {
    const server = JSON.parse((await Promise.race([once(child.stdout, "data"), closed]))[0]);
    const load = (count: number) =>
      Promise.all(Array.from({ length: CLIENTS }, (_, n) => client(server, `run-${n}`, count)));
    await load(WARM_UP);
    return await perSecond(CLIENTS * TIMED, () => load(TIMED));
  } finally {
    child.kill();
    await closed;
  }
}

async function ours(folder: string): Promise<number> {
  const dir = join(folder, ".runlog");
  const before = await runlog.openStore({ dir });
  for (let n = 0; n < CLIENTS; n++) await before.runs.start({ id: `run-${n}` });
  await before.close();
  const rate = await rateOf([CLI, "--store", dir, "serve", "--port", "0", "--json"]);
  const store = await runlog.openStore({ dir });
  const { events } = await store.status();
  await store.close();
  if (events !== CLIENTS * (1 + WARM_UP + TIMED)) throw new Error(`the journal holds ${events} events`);
  return rate;
}

await compare({
  title: `${CLIENTS} HTTP clients, each awaiting a durable append`,
  unit: "requests/s",
  ours: () => inScratch(ours),
  peers: { "an empty Hono handler": { measure: () => rateOf(["-e", EMPTY_HANDLER]), target: 0.5 } },
});
