import { headroom } from "../../journal/bounds.ts";
import { counted } from "../../system/text.ts";
import type { Bounds, Size } from "../bounds.ts";
import type { Scanned } from "./scan.ts";
import type { Scenario } from "./scenarios.ts";

export interface Advice {
  readonly bindsFirst: "journal.max_events" | "journal.max_bytes";
  readonly action: "keep" | "raise" | "continue";
  /** A value of that bound under which the run in question would draw no warning. Absent with "keep". */
  readonly raiseTo?: number;
  readonly detail: string;
}

/** What one run asks of the bound that it would meet first. */
interface Demand {
  readonly subject: string;
  readonly setting: Advice["bindsFirst"];
  readonly needed: number;
  readonly share: number;
  readonly bound: number;
}

/** An ordinary run that is past this share of a ceiling will outgrow any fixed one. */
const CONTINUE_PAST = 0.5;

/** For a bound so low that no event fitted. */
const USUAL_RECORD_BYTES = 400;

function demandOf(subject: string, { events, bytes }: Size, { maxEvents, maxBytes }: Bounds): Demand {
  return events / maxEvents >= bytes / maxBytes
    ? { subject, setting: "journal.max_events", needed: events, share: events / maxEvents, bound: maxEvents }
    : { subject, setting: "journal.max_bytes", needed: bytes, share: bytes / maxBytes, bound: maxBytes };
}

/** A scenario that was stopped is taken to go on at the same bytes an event. */
function scenarioDemand({ name, events, bytes, neededEvents }: Scenario, bounds: Bounds): Demand {
  const subject = `the ${name} run`;
  const neededBytes = events === 0 ? USUAL_RECORD_BYTES * neededEvents : Math.ceil((bytes * neededEvents) / events);
  return demandOf(subject, { events: neededEvents, bytes: neededBytes }, bounds);
}

const greatest = (demands: readonly Demand[]): Demand => demands.reduce((a, b) => (b.share > a.share ? b : a));

function roomFor({ needed, bound }: Demand): number {
  let roomy = bound * 2;
  while (headroom(needed, roomy) !== "ample") roomy *= 2;
  return roomy;
}

const describe = ({ subject, share, setting }: Demand): string =>
  `${setting} binds first: ${subject} needs ${Math.ceil(share * 100)}% of it`;

export function advise(scenarios: readonly Scenario[], scanned: Scanned | undefined, bounds: Bounds): Advice {
  const played = (list: readonly Scenario[]): Demand[] => list.map((scenario) => scenarioDemand(scenario, bounds));
  const real = (scanned?.runs ?? [])
    .filter((run) => !run.continuesItself)
    .map((run) => demandOf(`run "${run.id}"`, run.fullestPart, bounds));
  const ordinary = greatest([...played(scenarios.filter(({ name }) => name !== "worst-case")), ...real]);
  const isOutgrown = ordinary.share > CONTINUE_PAST;
  const deciding = isOutgrown ? ordinary : greatest([ordinary, ...played(scenarios)]);
  const omitted = scanned?.omitted.length ?? 0;
  const caveat = omitted > 0 ? ` This leaves out ${counted(omitted, "journal")} that could not be read.` : "";
  const answer = (action: Advice["action"], next: string, raiseTo?: number): Advice => ({
    ...{ bindsFirst: deciding.setting, action, raiseTo },
    detail: `${describe(deciding)}. ${next}.${caveat}`,
  });

  if (!isOutgrown && !scenarios.some(({ hitCeiling }) => hitCeiling)) return answer("keep", "Keep the bounds");
  const raiseTo = roomFor(deciding);
  const raise = `\`runlog config set ${deciding.setting} ${raiseTo}\``;
  return isOutgrown
    ? answer("continue", `Continue such runs in parts, with \`runlog run continue ID\`, or else ${raise}`, raiseTo)
    : answer("raise", `Raise it with ${raise}`, raiseTo);
}
