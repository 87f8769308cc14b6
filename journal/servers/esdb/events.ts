import type { EventData, RecordedEvent } from "@eventstore/db-client";
import { ulidToUUID, uuidToULID } from "ulid";
import { isPlainObject } from "../../../system/json.ts";
import { encode, type LogRecord, trailerOf, type Unsealed } from "../../record.ts";

// The id, type, data, position and run go where the server has a place for them, and the rest into metadata.

export function toNative(record: LogRecord, isCopy: boolean): EventData {
  const { id, type, data, run, at, seq, key, input, result, v, write, command, end, was, prev, sum } = record;
  const rest = { at, seq, key, input, result, v, write, command, end, was, prev, sum };
  return {
    id: ulidToUUID(id).toLowerCase(),
    type,
    contentType: "application/json",
    data,
    metadata: { $correlationId: run, ...rest, copy: isCopy || undefined },
  };
}

export const positionOf = ({ revision }: RecordedEvent): number => Number(revision) + 1;

const metadataOf = ({ metadata }: RecordedEvent): Record<string, unknown> => (isPlainObject(metadata) ? metadata : {});

export const isCopy = (event: RecordedEvent): boolean => metadataOf(event).copy === true;

/** The record's line, with the checksum that was stored: an event that was changed, or is not ours, fails it. */
export function lineOf(event: RecordedEvent): string {
  const { $correlationId: run, sum, ...rest } = metadataOf(event);
  const { id, type, data } = event;
  const { line, record } = encode({
    ...rest,
    position: positionOf(event),
    id: uuidToULID(id),
    run,
    type,
    data,
  } as Unsealed);
  return line.slice(0, -trailerOf(record.sum).length) + trailerOf(String(sum));
}
