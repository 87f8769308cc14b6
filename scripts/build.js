import { rmSync } from "node:fs";
import { build } from "esbuild";
import { buildCli } from "./build-cli.js";

rmSync("dist", { recursive: true, force: true });

const common = { bundle: true, platform: "node", target: "node20", logLevel: "warning" };

await Promise.all([
  build({ ...common, entryPoints: ["index.ts"], outdir: "dist", format: "esm", splitting: true, packages: "external" }),
  buildCli(),
  // Files of their own beside the program, so that only a browser ever parses them.
  build({
    ...common,
    entryPoints: ["main.tsx", "style.css", "index.html", "icon.svg"].map((name) => `interfaces/dashboard/${name}`),
    outdir: "dist/dashboard",
    platform: "browser",
    target: "es2022",
    format: "esm",
    minify: true,
    loader: { ".html": "copy", ".svg": "copy" },
  }),
]);
