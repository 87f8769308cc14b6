import { randomBytes, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { refuse } from "../../system/errors.ts";
import { turnAway } from "./replies.ts";

/** With any port, so that a tunnel works. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

const MIN_TOKEN_CHARS = 16;

export function chooseToken(given: string | undefined): string {
  if (!given) return randomBytes(24).toString("hex");
  if (given.length >= MIN_TOKEN_CHARS && /^[!-~]+$/.test(given)) return given;
  refuse(
    "invalid-input",
    `RUNLOG_TOKEN must be ${MIN_TOKEN_CHARS} or more ASCII characters with no spaces; or unset it to have one made`,
  );
}

/** Keeps out web pages: one that points a name of its own at this machine, and one that calls from another origin. */
export function refuseStrangers({ host = "", origin }: IncomingHttpHeaders): Response | undefined {
  if (!LOOPBACK_HOST.test(host))
    return turnAway("forbidden", "the Host is not this machine; call 127.0.0.1 or localhost");
  if (origin === undefined || origin === `http://${host}`) return undefined;
  return turnAway("forbidden", "pages from other origins may not call this server; call it from a program");
}

export function tokenGuard(token: string): (headers: IncomingHttpHeaders) => Response | undefined {
  const expected = Buffer.from(token);
  return ({ authorization = "" }) => {
    const given = Buffer.from(/^bearer +(.*)/i.exec(authorization)?.[1] ?? "");
    if (given.length === expected.length && timingSafeEqual(given, expected)) return undefined;
    return turnAway("unauthorized", 'send "Authorization: Bearer TOKEN", with the token that `runlog serve` printed', {
      "www-authenticate": "Bearer",
    });
  };
}
