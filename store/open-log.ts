import { FileLog, type FileLogOptions } from "../journal/files/file-log.ts";
import type { Site } from "../journal/files/segments.ts";
import type { Log } from "../journal/log.ts";
import { type Manifest, readManifest, writeManifest } from "../journal/manifest.ts";
import { type Address, parseAddress, PASSWORD_SOURCE } from "../journal/servers/address.ts";
import { ServerLog, type ServerLogOptions } from "../journal/servers/server-log.ts";
import { asRunlogError, messageOf, type Warn } from "../system/errors.ts";

/** Reads a URL that a user gave. A password in it is not used even once, so what works now works next time. */
export function givenAddress(url: string, warn: Warn): Address {
  const address = parseAddress(url);
  if (address.hadPassword) warn(`the password in the URL is left out; give it in ${PASSWORD_SOURCE[address.kind]}`);
  return address;
}

/** Loads the one driver that is needed. Nothing is asked of the server yet. */
export async function openServerLog(address: Address, options: ServerLogOptions): Promise<ServerLog> {
  const Driver =
    address.kind === "postgres"
      ? (await import("../journal/servers/postgres/postgres.ts")).PostgresServer
      : (await import("../journal/servers/esdb/esdb.ts")).EsdbServer;
  return new ServerLog(address.url, new Driver(address), options);
}

function storedAddress({ layout }: Site, url: string): Address {
  try {
    return parseAddress(url);
  } catch (error) {
    throw asRunlogError(error).at(layout.manifest);
  }
}

/** The back end that a store's manifest names. */
export async function openLog(
  site: Site,
  { journal, logId }: Manifest,
  options: FileLogOptions & { readonly readOnly?: boolean },
): Promise<Log> {
  if (journal === undefined) return new FileLog(site, options);
  const { disk, layout } = site;
  const { warn, readOnly } = options;
  const remember = (logId: string): void => {
    try {
      const manifest = readManifest(disk, layout);
      if (manifest?.journal === journal && !manifest.logId) writeManifest(disk, layout, { ...manifest, logId });
    } catch (error) {
      warn(`${layout.manifest} could not note which log it follows (${messageOf(error)}); the journal is safe`);
    }
  };
  return openServerLog(storedAddress(site, journal), { warn, logId, onFirstSight: readOnly ? undefined : remember });
}
