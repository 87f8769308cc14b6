import type { Command } from "commander";
import { parseSettingName } from "../../../journal/settings.ts";
import type { WriteOptions } from "../../../store/run.ts";
import { acknowledged, reading, withStore, writeCommand } from "../action.ts";
import { styled, table } from "../terminal.ts";

export function configCommands(program: Command): void {
  const config = program.command("config").description("read and change settings, which every process shares");

  config
    .command("get <key>")
    .description("print a setting")
    .action(
      reading(async (store, { args: [name = ""] }) => {
        const key = parseSettingName(name);
        const value = await store.config.get(key);
        return { json: { key, value }, text: () => [value] };
      }),
    );

  writeCommand(config, "set <key> <value>", "change a setting").action(
    withStore<WriteOptions>(async (store, { args: [name = "", value = ""], options }) =>
      acknowledged(await store.config.set(parseSettingName(name), value, options), `${name} is ${value}`),
    ),
  );

  writeCommand(config, "unset <key>", "return a setting to its default").action(
    withStore<WriteOptions>(async (store, { args: [name = ""], options }) =>
      acknowledged(await store.config.unset(parseSettingName(name), options), `${name} has its default`),
    ),
  );

  config
    .command("list")
    .description("print every setting")
    .action(
      reading(async (store) => {
        const settings = await store.config.list();
        const rows = settings.map(({ key, value, isSet, about }) => [
          key,
          value,
          isSet ? "set" : "default",
          styled(about, "dim"),
        ]);
        return { json: settings, text: () => table(rows) };
      }),
    );
}
