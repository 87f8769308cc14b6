import { EventEmitter } from "node:events";

const MAX_APPEND_BYTES = 2 ** 20;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** The server counts a type as UTF-16. */
const sizeOf = ({ data, metadata, type }) => data.length + metadata.length + 2 * type.length;

/** EventStoreDB's rules for appending, apart from the protocol that brings them. */
export class Streams extends EventEmitter {
  byName = new Map();
  logPosition = 0;

  /** `expected` is a revision, -1 for no stream, or "any". The answer has a `refusal`, or else a `revision`. */
  append(name, expected, events) {
    if (events.some(({ id }) => !UUID.test(id))) return { refusal: "bad-id" };
    if (events.reduce((bytes, event) => bytes + sizeOf(event), 0) > MAX_APPEND_BYTES) {
      return { refusal: "too-large", limit: MAX_APPEND_BYTES };
    }
    const stream = this.byName.get(name) ?? [];
    const current = stream.length - 1;
    if (expected !== "any" && expected !== current) {
      const isRepeat = expected < current && events.every(({ id }, index) => stream[expected + 1 + index]?.id === id);
      return isRepeat ? { revision: expected + events.length } : { refusal: "conflict", current };
    }
    for (const event of events) {
      stream.push({ ...event, revision: stream.length, position: ++this.logPosition, created: Date.now() });
    }
    this.byName.set(name, stream);
    this.emit("append");
    return { revision: stream.length - 1 };
  }
}
