import { findStrayPages } from "../../doctor/checks/pages.ts";
import { unfinishedPurges } from "../../projections/pages/pages.ts";
import { refuse } from "../../system/errors.ts";
import { type Settled, settlePages } from "../page-files.ts";
import { finishPurges } from "../purge.ts";
import type { Repair } from "../repair.ts";

export const finishCutShortPurges: Repair = async (engine, { run }) => {
  const unfinished = run === undefined ? await engine.read(unfinishedPurges) : [];
  let finishing: Promise<boolean> | undefined;
  return unfinished.map(({ slug }) => ({
    kind: "purge-finished",
    id: slug,
    detail: `finish the purge of page "${slug}"`,
    apply: () => (finishing ??= finishPurges(engine)),
  }));
};

export const rewritePageFiles: Repair = async (engine, { run }) => {
  const strays = run === undefined ? await findStrayPages(engine, (query) => engine.read(query)) : [];
  const slugs = strays.filter(({ standing }) => standing !== "edited").map(({ slug }) => slug);
  let settling: Promise<Settled> | undefined;
  return slugs.map((slug) => ({
    kind: "page-file",
    id: slug,
    detail: `bring the file of page "${slug}" up to date`,
    async apply() {
      const { changed, failed } = await (settling ??= settlePages(engine, slugs, "leave"));
      return failed.has(slug) ? refuse("io-error", failed.get(slug)!) : changed.has(slug);
    },
  }));
};
