import { pageCorpus, PAGES, pageSlug, word } from "../corpus.ts";
import { bareNodeMs, CLI, coldMs, compare, inScratch, node, scratch } from "../harness.ts";

const corpus = pageCorpus();

const readParseCopy = `const fs = require("fs"), { dirname, join } = require("path"), { parse } = require("yaml");
  const [from, to] = process.argv.slice(1), made = new Set();
  for (const path of fs.readdirSync(from, { recursive: true }).filter((name) => name.endsWith(".md"))) {
    const text = fs.readFileSync(join(from, path), "utf8");
    parse(text.slice(4, text.indexOf("\\n---\\n")));
    if (!made.has(dirname(path))) fs.mkdirSync(join(to, dirname(path)), { recursive: true });
    made.add(dirname(path));
    fs.writeFileSync(join(to, path), text);
  }`;

await compare({
  title: "page import, 50,000 pages",
  unit: "ms",
  rounds: 3,
  ours: () => inScratch((dir) => coldMs([CLI, "--store", dir, "page", "import", corpus])),
  peers: {
    "read, parse and copy": {
      measure: () => inScratch((dir) => coldMs(["-e", readParseCopy, corpus, dir])),
      target: 5,
    },
  },
});

const page = [CLI, "--store", scratch(), "page"];
node([...page, "import", corpus]);

const reads = {
  "Cold page get, 50,000 pages": ["get", pageSlug(PAGES >> 1)],
  "Cold page search, two ordinary words": ["search", word(60), word(300)],
  "Cold page search, a word on every page": ["search", "note"],
};

for (const [title, args] of Object.entries(reads)) {
  const peers = { "node -e 0": { measure: bareNodeMs, target: 4.5 } };
  await compare({ title, unit: "ms", rounds: 21, ours: () => coldMs([...page, ...args]), peers });
}
