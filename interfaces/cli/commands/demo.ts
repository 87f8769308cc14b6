import { type Command, Option } from "commander";
import { action } from "../action.ts";

export function demoCommand(program: Command): void {
  program
    .command("demo")
    .description("kill a small fleet in a temporary folder, and watch it recover")
    .addOption(new Option("--life <life>", "be the demo's orchestrator").choices(["first", "second"]).hideHelp())
    .action(
      action<{ life?: string }>(async ({ options: { life }, open, isJson }) => {
        if (life) {
          await (await import("../demo/fleet.ts")).runFleet(await open(), life === "first");
          return {};
        }
        const result = await (await import("../demo/demo.ts")).runDemo(isJson);
        return { json: result, exitCode: result.lost + result.repeated > 0 ? 1 : 0 };
      }),
    );
}
