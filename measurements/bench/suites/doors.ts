import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { pageCorpus, pageSlug, pageText, word } from "../corpus.ts";
import { atExit, CLI, coldEnv, figure, isWanted, median, milliseconds, node, runlog, scratch } from "../harness.ts";
import { fillRuns, largeStore } from "../stores.ts";

// Each feature through each interface, on a new store and on one with 1M events, 10,000 runs and 50,000 pages.

const slug = pageSlug(1);
const sources = [0, 1, 2].map(pageSlug);
const query = `${word(60)} ${word(300)}`;
const event = { type: "x.spent", data: { tokens: 812 } };
let serial = 0;
const page = () => ({ slug: `new/page-${++serial}`, content: pageText(serial) });
const synthesis = () => ({ content: `answer ${++serial}`, sources });

/** Each gives its call for the library, the CLI, MCP and HTTP; none where an interface lacks the feature. */
const FEATURES = {
  append: [
    (store) => store.main.append(event.type, event.data),
    () => [["append"], event],
    undefined,
    () => ["POST", "/runs/main/events", event],
  ],
  "run show": [
    (store) => store.runs.get("run-0").show(),
    () => [["run", "show", "run-0"]],
    () => ["get_run", { run: "run-0" }],
    () => ["GET", "/runs/run-0"],
  ],
  "run's events": [
    (store) => store.replay(0, (n) => n + 1, { run: "run-0" }),
    () => [["log", "--run", "run-0"]],
    undefined,
    () => ["GET", "/events?run=run-0"],
  ],
  "run list": [(store) => store.runs.list(), () => [["run", "list"]], undefined, () => ["GET", "/runs"]],
  status: [(store) => store.status(), () => [["status"]], undefined, () => ["GET", "/status"]],
  "page put": [
    (store) => store.pages.put(page()),
    () => [["page", "put", page().slug], pageText(serial)],
    () => ["put_page", page()],
    () => ["PUT", `/pages/${page().slug}`, { content: pageText(serial) }],
  ],
  "page get": [
    (store) => store.pages.get(slug),
    () => [["page", "get", slug]],
    () => ["get_page", { slug }],
    () => ["GET", `/pages/${slug}`],
  ],
  "page list, 20": [
    (store) => store.pages.list({ limit: 20 }),
    () => [["page", "list", "--limit", "20"]],
    () => ["list_pages", { limit: 20 }],
    () => ["GET", "/pages?limit=20"],
  ],
  "page search": [
    (store) => store.pages.search(query),
    () => [["page", "search", query]],
    () => ["search_pages", { query }],
    () => ["GET", `/search?query=${query}`],
  ],
  "page graph": [
    (store) => store.pages.graph(slug, { depth: 2 }),
    () => [["page", "graph", slug, "--depth", "2"]],
    () => ["traverse_graph", { slug, depth: 2 }],
    () => ["GET", `/graph/${slug}?depth=2`],
  ],
  synthesis: [
    (store) => store.pages.captureSynthesis(synthesis()),
    () => [["synthesis", "capture"], synthesis()],
    () => ["capture_synthesis", synthesis()],
    () => ["POST", "/synthesis", synthesis()],
  ],
  "session set": [
    (store) => store.sessions.set(`s${++serial}`),
    () => [["session", "set", `s${++serial}`]],
    undefined,
    () => ["PUT", `/sessions/s${++serial}`, {}],
  ],
  "session list": [
    (store) => store.sessions.list(),
    () => [["session", "list"]],
    () => ["list_sessions", {}],
    () => ["GET", "/sessions"],
  ],
  recover: [(store) => store.recover(), () => [["recover"]], undefined, undefined],
  doctor: [(store) => store.doctor(), () => [["doctor"]], () => ["doctor", {}], () => ["GET", "/doctor"]],
};

async function openDoors(dir: string) {
  const store = await runlog.openStore({ dir });
  const mcp = new Client({ name: "bench", version: "1" });
  await mcp.connect(
    new StdioClientTransport({ command: process.execPath, args: [CLI, "--store", dir, "mcp"], stderr: "ignore" }),
  );
  const server = spawn(process.execPath, [CLI, "--store", dir, "serve", "--port", "0", "--json"], { env: coldEnv });
  atExit(() => server.kill());
  const { url, token } = JSON.parse((await once(server.stdout, "data"))[0]);
  const doors = [
    (call) => call(store),
    (call) => {
      const [args, input = ""] = call();
      node([CLI, "--store", dir, ...args], { input: typeof input === "string" ? input : JSON.stringify(input) });
    },
    async (call) => {
      const [name, input] = call();
      const result = await mcp.callTool({ name, arguments: input });
      if (result.isError) throw new Error(JSON.stringify(result.content));
    },
    async (call) => {
      const [method, path, body] = call();
      const headers = { authorization: `Bearer ${token}`, "content-type": "application/json", connection: "close" };
      const response = await fetch(new URL(path, url), { method, headers, body: body && JSON.stringify(body) });
      const text = await response.text();
      if (!response.ok) throw new Error(text);
    },
  ];
  return { doors, close: () => Promise.all([store.close(), mcp.close(), server.kill()]) };
}

/** The median of as many calls as fit half a second, after one to warm up. */
async function typicalMs(work: () => unknown): Promise<number> {
  const samples = [];
  const first = await milliseconds(work);
  for (const started = performance.now(); performance.now() - started + first < 500;)
    samples.push(await milliseconds(work));
  return samples.length > 0 ? median(samples) : first;
}

async function newStore(): Promise<string> {
  const store = await runlog.openStore({ dir: join(scratch(), ".runlog") });
  await fillRuns(store, 1);
  for (const [n, source] of sources.entries()) await store.pages.put({ slug: source, content: pageText(n) });
  await store.close();
  return store.dir;
}

async function largeStoreWithPages(): Promise<string> {
  const dir = join(scratch(), ".runlog");
  cpSync(await largeStore(), dir, { recursive: true });
  node([CLI, "--store", dir, "page", "import", pageCorpus()]);
  return dir;
}

const stores = [await openDoors(await newStore()), await openDoors(await largeStoreWithPages())];

const row = (name: string, cells: string[]): void =>
  console.log(`  ${name.padEnd(14)}${cells.map((cell) => cell.padStart(16)).join("")}`);

console.log("\nEach feature through each interface: ms on a new store / on a large one");
row("", ["library", "CLI", "MCP", "HTTP"]);
for (const [name, calls] of Object.entries(FEATURES)) {
  if (!isWanted(name)) continue;
  const cells = [];
  for (const [door, call] of calls.entries()) {
    const times = [];
    for (const { doors } of call ? stores : []) times.push(figure(await typicalMs(() => doors[door](call))));
    cells.push(times.join(" / "));
  }
  row(name, cells);
}
for (const { close } of stores) await close();
