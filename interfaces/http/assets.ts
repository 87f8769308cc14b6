import { readFileSync } from "node:fs";
import { join } from "node:path";

/** The second line of defence, behind a dashboard that never makes markup of stored text. */
const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  ...["script", "style", "img", "connect"].map((kind) => `${kind}-src 'self'`),
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

/** By path. They hold nothing from the store, so they need no token. */
export const ASSETS = {
  "/": { file: "index.html", type: "text/html" },
  "/main.js": { file: "main.js", type: "text/javascript" },
  "/style.css": { file: "style.css", type: "text/css" },
  "/icon.svg": { file: "icon.svg", type: "image/svg+xml" },
};

export function assetReply(dir: string, { file, type }: { file: string; type: string }): Response {
  return new Response(readFileSync(join(dir, file), "utf8"), {
    headers: {
      "content-type": `${type}; charset=utf-8`,
      "content-security-policy": CONTENT_SECURITY_POLICY,
      "cache-control": "no-cache",
      "cross-origin-opener-policy": "same-origin",
      "referrer-policy": "no-referrer",
      "x-content-type-options": "nosniff",
      "x-dns-prefetch-control": "off",
    },
  });
}
