import t from "tap";
import { refusal, runlog, tempStore } from "../support.ts";
import { connectMcp, putSources, startServer } from "./doors.ts";

t.test("the same bad input gets the same code through the library, CLI, MCP and HTTP", async (t) => {
  const store = await tempStore(t);
  const sources = await putSources(store);
  const [mcp, http] = await Promise.all([connectMcp(t, store.dir), startServer(t, store.dir)]);
  const cli = (args, input) => runlog(store.dir)([...args, "--json"], { input });

  const capture = (input) => [
    refusal(store.pages.captureSynthesis(input)),
    cli(["synthesis", "capture"], JSON.stringify(input)),
    mcp.call("capture_synthesis", input),
    http.call("POST", "/synthesis", input),
  ];
  const put = ({ slug, ...input }) => [
    refusal(store.pages.put({ slug, ...input })),
    cli(["page", "put", slug, ...(input.ifRevision ? ["--if-revision", `${input.ifRevision}`] : [])], input.content),
    mcp.call("put_page", { slug, ...input }),
    http.call("PUT", `/pages/${slug}`, input),
  ];
  const show = (run) => [
    refusal(store.runs.get(run).show()),
    cli(["run", "show", run]),
    mcp.call("get_run", { run }),
    http.call("GET", `/runs/${run}`),
  ];

  for (const [code, status, send, input] of [
    ["invalid-synthesis", 400, capture, { content: "x", sources: sources.slice(1) }],
    ["invalid-input", 400, capture, { content: "x", sources: "notes/a" }],
    ["too-large", 413, capture, { content: "x".repeat(50_001), sources }],
    ["too-large", 413, capture, { content: "x", sources, metadata: { note: "x".repeat(11_000) } }],
    ["invalid-input", 400, put, { slug: ".hidden", content: "x" }],
    ["too-large", 413, put, { slug: "big", content: "x".repeat(1_000_001) }],
    ["revision-conflict", 412, put, { slug: "notes/a", content: "x", ifRevision: 7 }],
    ["unknown-run", 404, show, "nowhere"],
  ]) {
    const [library, command, tool, reply] = await Promise.all(send(input));
    const codes = [library.code, command.json.error.code, tool.error.code, reply.body.error.code];
    t.strictSame([...codes, reply.status], [code, code, code, code, status], code);
  }
});
