// A stand-in for a model, so that a backfill can be tried offline and for free. It understands nothing: it copies
// the transcript's first heading and its labelled lines into a page.
//
//   runlog backfill examples/corpus -- node examples/stand-in-agent.js [MILLISECONDS TO DAWDLE]
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";

const SECTIONS = { Decision: "Decisions", Learnt: "Learnt", Open: "Open questions" };

const input = await text(process.stdin);
await setTimeout(Number(process.argv[2] ?? 0));

const sections = Object.entries(SECTIONS).flatMap(([label, heading]) => {
  const points = Array.from(input.matchAll(new RegExp(`^${label}: (.+)`, "gm")), ([, point]) => `- ${point}`);
  return points.length > 0 ? [`## ${heading}\n\n${points.join("\n")}`] : [];
});
const title = /^# (.+)/m.exec(input)?.[1] ?? "Untitled conversation";

if (sections.length === 0) console.log("SKIP");
else console.log(`---\ntitle: ${JSON.stringify(title)}\ntags: [stand-in]\n---\n\n${sections.join("\n\n")}`);
