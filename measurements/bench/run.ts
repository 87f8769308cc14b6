import { readdirSync } from "node:fs";
import { cpus } from "node:os";
import { chosenSuites } from "./harness.ts";

const suites = readdirSync(new URL("suites", import.meta.url)).map((file) => file.replace(/\.ts$/, ""));
const unknown = chosenSuites.find((name) => !suites.includes(name));
if (unknown) throw new Error(`there is no suite "${unknown}"; the suites are ${suites.join(", ")}`);

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}`);
for (const name of chosenSuites.length > 0 ? chosenSuites : suites) await import(`./suites/${name}.ts`);
process.exit();
