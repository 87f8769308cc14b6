import { chmodSync, rmSync } from "node:fs";
import { build } from "esbuild";
import manifest from "../package.json" with { type: "json" };

/** Every command needs these, and loads them faster from the bundle. The rest load from node_modules when used. */
const BUNDLED = ["zod", "commander", "ulid", "xxhash-wasm"];

rmSync("dist", { recursive: true, force: true });

const common = { bundle: true, platform: "node", target: "node20", logLevel: "warning" };

await Promise.all([
  build({ ...common, entryPoints: ["index.ts"], outdir: "dist", format: "esm", splitting: true, packages: "external" }),
  // Node starts CommonJS sooner than a module.
  build({
    ...common,
    entryPoints: ["interfaces/cli/main.ts"],
    outfile: manifest.bin.runlog,
    format: "cjs",
    external: Object.keys(manifest.dependencies).filter((name) => !BUNDLED.includes(name)),
    banner: { js: "#!/usr/bin/env node" },
  }),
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
chmodSync(manifest.bin.runlog, 0o755);
