import { appendFileSync, cpSync, existsSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { refusal, tempDir, until } from "../../support.ts";
import { countsOf, given, hashOf, numbered, page, reasonsOf, writeFiles } from "./support.ts";

const sections = (...words) => words.map((word) => `# ${word}\n${word.repeat(30)}\n`).join("");
const byHeading = ({ text }) => page(/# (.*)/.exec(text)[1]);
const CUT = { chunk_chars: 50 };

t.test("a printed page and its completion are one commit, made when that child ends", async (t) => {
  const { run, store, events } = await given(t, numbered(2));
  const second = join(store.pages.dir, `transcripts/t2-${hashOf("Of t2.\n")}.md`);
  const agent = async ({ transcript: { id } }) => (id === "t1" && (await until(() => existsSync(second))), page(id));
  t.equal((await run({ agent, concurrency: 2 })).pages, 2);
  const records = await events("page.put", "dispatch.completed");
  t.strictSame(
    records.map(({ type, data }) => `${type} ${data.dispatchId.slice(0, 2)}`),
    ["page.put t2", "dispatch.completed t2", "page.put t1", "dispatch.completed t1"],
  );
  const journal = join(store.dir, "journal");
  const lines = readFileSync(join(journal, readdirSync(journal)[0]), "utf8")
    .trim()
    .split("\n");
  const stored = lines.map((line) => JSON.parse(line));
  t.equal(stored.find(({ type }) => type === "dispatch.completed").command, records[0].position);
});

t.test("chunks are numbered from 1 in the frontmatter and from 0 in the slug, printed or put", async (t) => {
  const text = sections("a", "b");
  const { run, store, slugs } = await given(t, { "t.md": text }, CUT);
  const hash = hashOf(text);
  const agent = async ({ put }) => {
    await put((await put("notes/x", page("X"))).slug, page("X", "Revised."));
    await put(`notes/y-${hash}`, page("Y"));
    return page("Z");
  };
  t.strictSame(countsOf(await run({ agent })), { status: "ok", completed: 2, failed: 0, pages: 6 });
  t.strictSame(
    await slugs(),
    ["notes/x", "notes/y", "transcripts/z"].flatMap((stem) => [`${stem}-${hash}-c0`, `${stem}-${hash}-c1`]),
  );
  t.equal((await store.pages.get(`notes/x-${hash}-c1`)).frontmatter.chunk, "2/2");
  t.match(readFileSync(join(store.pages.dir, `notes/x-${hash}-c1.md`), "utf8"), "Revised.");
});

t.test("no transcript's page overwrites another's, or a person's", async (t) => {
  const { run, store, slugs } = await given(t, { "a/notes.md": "a", "b/notes.md": "b" });
  await store.pages.put({ slug: "mine", content: "Mine.\n" });
  await run({
    concurrency: 2,
    agent: async ({ put }) => void (await put("plan", page("P")), await put("mine", page("M"))),
  });
  t.strictSame(
    await slugs(),
    ["mine", `mine-${hashOf("a")}`, `mine-${hashOf("b")}`, "plan", `plan-${hashOf("b")}`].sort(),
  );
  t.equal((await store.pages.get("mine")).body, "Mine.\n");
  t.strictSame((await store.doctor({ deep: true })).status, "OK");
});

t.test("two transcripts that share a title and a short hash keep a page each", async (t) => {
  const seen = new Map();
  let text = 0;
  while (!seen.has(hashOf(`${text}`))) seen.set(hashOf(`${text}`), `${text++}`);
  const hash = hashOf(`${text}`);
  const { run, slugs } = await given(t, { "a.md": seen.get(hash), "b.md": `${text}` });
  await run({ agent: () => page("Same") });
  t.strictSame(await slugs(), [`transcripts/same-2-${hash}`, `transcripts/same-${hash}`].sort());
});

t.test("a put of the stored text is still work done", async (t) => {
  const { run, store } = await given(t, numbered(1));
  const agent = async ({ put }) => void (await put("plan", page("P")), await put("plan", page("P")));
  await run({ agent });
  const redone = await run({ agent, redo: ["t1"] });
  t.strictSame(countsOf(redone), { status: "ok", completed: 1, failed: 0, pages: 1 });
  t.equal((await store.pages.get("plan")).revision, 2);
});

t.test("a put after its dispatch has ended is refused", async (t) => {
  const { run, slugs } = await given(t, numbered(2));
  let first, late;
  const agent = async (task) => {
    if (first) late = await refusal(first.put("late", page("L")));
    first = task;
    return "SKIP";
  };
  await run({ agent });
  t.strictSame([late.code, await slugs()], ["invalid-transition", []]);
});

t.test("a finished corpus dispatches nothing, after a move, a copy, a rebuild or a new chunk size", async (t) => {
  const { run, corpus, store } = await given(t, { ...numbered(2), "long.md": sections("a", "b") }, CUT);
  await run({ agent: (task) => (task.transcript.id === "t1" ? "SKIP" : page("P")) });
  const elsewhere = join(tempDir(), "copy");
  cpSync(corpus, elsewhere, { recursive: true });
  renameSync(join(elsewhere, "t2.md"), join(elsewhere, "renamed.md"));
  writeFiles(corpus, { "t1.md": "\uFEFFOf t1.\r\n\r\n" });
  t.strictSame((await run()).ids, [], "saved again on Windows");
  await store.rebuild();
  await store.config.set("backfill.chunk_chars", 20);
  t.strictSame(reasonsOf(await run({ corpus: elsewhere })), {
    "long.md": "done",
    "renamed.md": "done",
    "t1.md": "done",
  });
});

t.test("only changed chunks are done again, and their pages supersede the old", async (t) => {
  const { run, corpus, store, slugs } = await given(t, { "t.md": sections("a", "b") }, CUT);
  const titles = async () => (await slugs()).map((slug) => slug.split(/[/-]/)[1]).join("");
  const afterEdit = async (...words) => {
    writeFiles(corpus, { "t.md": sections(...words) });
    const { tasks } = await run({ agent: byHeading });
    return [tasks.map(({ transcript }) => transcript.chunk), await titles()];
  };
  await run({ agent: byHeading });
  const [, outdated] = await slugs();
  t.strictSame(await afterEdit("a", "b", "c"), [["3/3"], "abc"], "grown");
  t.strictSame(await afterEdit("a", "x", "c"), [["2/3"], "acx"], "edited");
  t.equal(existsSync(join(store.pages.dir, `${outdated}.md`)), false);
  t.equal((await store.pages.get(outdated, { revision: 1 })).frontmatter.title, "b", "its history stays");
  t.strictSame(await afterEdit("n", "a", "x", "c"), [["1/4"], "acnx"], "added to at the top");
  t.strictSame(await afterEdit("n", "a"), [["2/2"], "an"], "cut short");
  t.strictSame(await afterEdit("n", "a"), [[], "an"]);
});

t.test("old pages stay until the new version is done, and a person's revision stays for good", async (t) => {
  const { run, corpus, store, slugs } = await given(t, { "t.md": sections("a", "b") }, CUT);
  await run({ agent: byHeading });
  const before = await slugs();
  await store.pages.put({ slug: before[0], content: page("a", "Corrected.") });
  writeFiles(corpus, { "t.md": sections("x") });
  await run({ agent: () => "No." });
  t.strictSame(await slugs(), before);
  await run({ agent: byHeading, retryFailed: true });
  t.strictSame(await slugs(), [before[0], `transcripts/x-${hashOf(sections("x"))}`]);
});

t.test("of versions that share an id the newest is done, whatever later becomes of their times", async (t) => {
  const { run, corpus, slugs } = await given(t, { "t--aa.md": "first" });
  await run();
  writeFiles(corpus, { "t--bb.md": "second" }, new Date("2026-02-01"));
  writeFiles(corpus, { "t--cc.md": "third" }, new Date("2026-03-01"));
  t.strictSame(reasonsOf(await run()), { "t--aa.md": "older-version", "t--bb.md": "older-version" });
  writeFiles(corpus, { "t--aa.md": "first", "t--bb.md": "second" }, new Date());
  t.strictSame((await run()).ids, []);
  t.strictSame(await slugs(), [`transcripts/t-${hashOf("third")}`]);
});

t.test("a name alone never makes one transcript supersede another", async (t) => {
  const { run, corpus, slugs } = await given(t, { "today.md": "Monday" });
  await run();
  renameSync(join(corpus, "today.md"), join(corpus, "monday.md"));
  writeFiles(corpus, { "today.md": "Tuesday" });
  await run();
  rmSync(corpus, { recursive: true });
  await run({ corpus: writeFiles(tempDir(), { "today.md": "Another project's" }) });
  t.equal((await slugs()).length, 3);
});

t.test("a transcript that was both moved and added to is still known", async (t) => {
  const { run, corpus } = await given(t, { "2026-03-01/t.md": sections("a", "b") }, CUT);
  await run();
  const moved = join(tempDir(), "moved");
  renameSync(corpus, moved);
  appendFileSync(join(moved, "2026-03-01/t.md"), sections("c"));
  t.equal((await run({ corpus: moved })).completed, 1);
});

t.test("a file that changes after planning is left for the next run", async (t) => {
  const { run, corpus } = await given(t, numbered(2), { cooldown_hours: 12 });
  const first = await run({ agent: () => (writeFiles(corpus, { "t2.md": "New." }), "SKIP") });
  t.strictSame(reasonsOf(first), { "t2.md": "changed" });
  t.strictSame((await run()).tasks[0].text, "New.\n");
});
