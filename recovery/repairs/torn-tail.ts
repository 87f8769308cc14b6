import { FileLog } from "../../journal/files/file-log.ts";
import type { Repair } from "../repair.ts";

export const cutTornTail: Repair = async ({ log, layout }) => {
  const torn = log instanceof FileLog && (await log.findTornTail());
  if (!torn) return [];
  return [
    {
      kind: "torn-tail",
      detail: `move ${torn.bytes} bytes of an unacknowledged write from ${torn.file} to ${layout.quarantine}`,
      apply: async () => (await log.cutTornTail()) !== undefined,
    },
  ];
};
