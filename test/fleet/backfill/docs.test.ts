import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { shellEnv } from "../../scenes.ts";
import { ROOT, start, tempDir } from "../../support.ts";

const exampleIn = (language) =>
  readFileSync(join(ROOT, "docs/backfill.md"), "utf8").split(`\`\`\`${language}\n`)[1].split("\n```\n")[0];

function checkout() {
  const cwd = tempDir();
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(ROOT, join(cwd, "node_modules/runlog"));
  symlinkSync(join(ROOT, "examples"), join(cwd, "examples"));
  return { cwd, env: shellEnv(join(cwd, ".runlog")) };
}

t.test("the manual's offline example finds the page that it made", async (t) => {
  const { code, stdout } = await start("sh", ["-ec", exampleIn("sh")], checkout()).done;
  t.equal(code, 0);
  t.match(stdout, "transcripts/what-the-backup-drill-found-");
});

t.test("its library example prints what it says", async (t) => {
  const source = exampleIn("ts");
  const { stdout } = await start(process.execPath, ["--input-type=module", "-e", source], checkout()).done;
  t.strictSame(stdout.trimEnd().split("\n"), source.match(/(?<=\/\/ → ).*/g));
});
