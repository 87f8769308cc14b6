import type { Command } from "commander";
import { initStore } from "../../../store/init.ts";
import { STORE_FOLDER } from "../../../system/layout.ts";
import { action } from "../action.ts";

export function initCommand(program: Command): void {
  program
    .command("init")
    .description("make a store here, or change where its pages go")
    .option("--pages <dir>", "the folder for page files (default: pages/ in the store)")
    .action(
      action<{ pages?: string }>(async ({ dir, options }) => {
        // A store further up must not keep a project from having its own.
        const store = await initStore({ ...options, dir: dir ?? (process.env.RUNLOG_STORE || STORE_FOLDER) });
        const done = store.created ? `made a store at ${store.dir}` : `the store at ${store.dir} is ready`;
        return { json: store, text: () => [done, `pages go to ${store.pages}`] };
      }),
    );
}
