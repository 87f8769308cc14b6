import type { Command } from "commander";
import type { MigrateOptions } from "../../../store/migrate.ts";
import { counted } from "../../../system/text.ts";
import { action } from "../action.ts";
import { progressOf, warn } from "../output.ts";

export function migrateCommand(program: Command): void {
  program
    .command("migrate")
    .description("move the journal to a server or back to files, or follow such a move")
    .requiredOption("--to <url>", "postgres://…, esdb://… or files")
    .option("--force", "move a log that was sealed for another place, whose copy will never be used")
    .option("--as-is", "take a damaged log from a server to files, for `recover --salvage`")
    .action(
      action<MigrateOptions>(async ({ dir, options }) => {
        const { migrateStore } = await import("../../../store/migrate.ts");
        const migration = await migrateStore({ ...options, dir, onWarning: warn, onProgress: progressOf });
        const { from, to, events, changed } = migration;
        const next = options.asIs
          ? "Nothing was verified: run `runlog recover --salvage` next."
          : "Restart the programs that have this store open.";
        const lines = changed
          ? [`the journal is now at ${to} (${counted(events, "event")})`, `nothing was deleted from ${from}`, next]
          : [`the journal is at ${to} already`];
        return { json: migration, text: () => lines };
      }),
    );
}
