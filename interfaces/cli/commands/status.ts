import type { Command } from "commander";
import type { Status } from "../../../store/status.ts";
import { counted } from "../../../system/text.ts";
import { reading } from "../action.ts";
import { ownerCell } from "../run-view.ts";
import { bar, type Cell, line, size, statusWord, table } from "../terminal.ts";

const SHOWN_RUNS = 20;

function render({ dir, events, bytes, maxBytes, runs, unfinished }: Status): Cell[] {
  const counts = Object.entries(runs).flatMap(([status, count]) => (count > 0 ? [`${count} ${status}`] : []));
  const overview = table([
    ["store", dir],
    ["journal", line(bar(bytes, maxBytes), `${counted(events, "event")}, ${size(bytes)} of ${size(maxBytes)}`)],
    ["runs", counts.join(", ") || "none yet; start one with `runlog run start`"],
  ]);
  if (unfinished.length === 0) return overview;
  const isOrphan = (run: Status["unfinished"][number]): boolean =>
    run.owner?.liveness === "dead" && run.status !== "interrupted";
  const shown = unfinished.toSorted((a, b) => Number(isOrphan(b)) - Number(isOrphan(a))).slice(0, SHOWN_RUNS);
  const rows = shown.map((run) => [run.id, statusWord(run.status), run.events, run.openDispatches, ownerCell(run)]);
  const more = unfinished.length - shown.length;
  const orphans = unfinished.filter(isOrphan).length;
  return [
    ...[...overview, "", ...table(rows, ["RUN", "STATUS", "EVENTS", "OPEN", "OWNER"])],
    ...(more > 0 ? [`and ${more} more; \`runlog run list\` shows them all`] : []),
    ...(orphans > 0 ? ["", `The owner of ${counted(orphans, "run")} is gone; run \`runlog recover\`.`] : []),
  ];
}

export function statusCommand(program: Command): void {
  program
    .command("status")
    .description("show the store's size, its unfinished runs and their owners")
    .action(
      reading(async (store) => {
        const status = await store.status();
        return { json: status, text: () => render(status) };
      }),
    );
}
