import { type Head, ORIGIN } from "../../journal/record.ts";
import { refuse } from "../../system/errors.ts";

/** Views that have seen what the log lacks are evidence of lost events, never a reason to rebuild. */
export function requireSameHistory(seen: Head, head: Head): void {
  if (seen.position === ORIGIN.position || (seen.position === head.position && seen.link === head.link)) return;
  const what =
    seen.position > head.position
      ? `the views have seen position ${seen.position}, but the journal ends at ${head.position}`
      : `the views have seen another event at position ${seen.position} than the journal holds`;
  refuse(
    "events-lost",
    `events are lost: ${what}. Put back the newest journal, or accept the loss with \`runlog recover --salvage\``,
    { seen: seen.position, position: head.position },
  );
}
