import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT, tempDir } from "../support.ts";

export const page = (name) => readFileSync(join(ROOT, "docs", name), "utf8");

export const codeIn = (name, language) =>
  [...page(name).matchAll(new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\``, "gm"))].map(([, code]) => code).join("");

/** A project of a user's, with runlog and zod installed. */
export function projectWith(source) {
  const dir = tempDir();
  mkdirSync(join(dir, "node_modules"));
  symlinkSync(ROOT, join(dir, "node_modules", "runlog"));
  symlinkSync(join(ROOT, "node_modules", "zod"), join(dir, "node_modules", "zod"));
  writeFileSync(join(dir, "main.mts"), source);
  return { dir, main: join(dir, "main.mts") };
}
