import * as z from "zod";
import { ConfigSet } from "../journal/events/store.ts";
import { parseSetting, parseSettingName } from "../journal/settings.ts";
import { configuredOf } from "../projections/store.ts";
import { defineCommand, inMain } from "./command.ts";

export const setConfig = defineCommand({
  name: "config.set",
  input: z
    .strictObject({
      ...inMain,
      setting: z.string().transform(parseSettingName),
      value: z.union([z.number(), z.string(), z.null()], "must be a number, or null for the default"),
    })
    .transform((input) => ({
      ...input,
      value: input.value === null ? null : parseSetting(input.setting, input.value),
    })),
  decide({ setting, value }, { state }) {
    const isSame = (configuredOf(state)?.[setting] ?? null) === value;
    return { events: isSame ? [] : [ConfigSet({ setting, value })], result: { setting, value }, exempt: "all" };
  },
});
