import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join, sep } from "node:path";
import t from "tap";
import { initStore } from "../../store/init.ts";
import { tempDir, tempStore } from "../support.ts";
import { property, textOf, unlessRefused } from "./_properties.ts";

const PIECES = 6;

// The pages lie deeper than any slug can climb, so even a failure stays in the temporary folder.
const fence = tempDir();
const pages = join(fence, ...Array(PIECES).fill("deep"), "pages");
const outside = join(fence, "outside");
mkdirSync(pages, { recursive: true });
mkdirSync(outside);
writeFileSync(join(outside, "a.md"), "not runlog's");
symlinkSync(outside, join(pages, "link"));
symlinkSync(join(outside, "a.md"), join(pages, "file-link.md"));

const store = await tempStore(t, { dir: (await initStore({ dir: tempDir(), pages })).dir });

function surroundings(folder = fence) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (path === pages) return [];
    return entry.isDirectory() ? [path, ...surroundings(path)] : [path, readFileSync(path, "utf8")];
  });
}
const before = surroundings();

const slug = textOf(
  [
    "a",
    "B",
    "/",
    "a/",
    "../",
    "..",
    ".",
    "\\",
    "link/",
    "LINK/",
    "file-link",
    "%2e%2e/",
    "．．/",
    "\0",
    " ",
    ".md",
    "x".repeat(130),
  ],
  PIECES,
)
  // Taken by mistake for an absolute path, it would still be inside the fence.
  .map((name) => (name.startsWith("/") ? outside + name : name));

const REFUSALS = ["invalid-input", "page-file-conflict"];

property(
  "no slug writes or removes anything outside the page folder",
  [slug],
  async (name) => {
    const receipt = await unlessRefused(() => store.pages.put({ slug: name, content: "text" }), REFUSALS);
    assert.deepEqual(surroundings(), before);
    if (!receipt) return;
    const { path, text } = await store.pages.get(name);
    assert.ok(realpathSync(join(pages, path)).startsWith(pages + sep));
    assert.equal(readFileSync(join(pages, path), "utf8"), text);
    await store.pages.delete(name);
    assert.deepEqual(surroundings(), before);
  },
  600,
);

t.test("some of those slugs were written", async (t) => {
  t.ok((await store.replay(0, (puts) => puts + 1, { types: ["page.put"] })) > 20);
});
