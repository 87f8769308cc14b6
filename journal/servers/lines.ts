import { NEWLINE } from "../../system/lines.ts";
import { decode, linkOf, type LogRecord } from "../record.ts";

/** The records in `text` for as long as they are intact, in place from `position` on, and linked. */
export function decodeLines(text: string, position: number, link?: string): LogRecord[] {
  const bytes = Buffer.from(text);
  const records: LogRecord[] = [];
  for (let start = 0, end; (end = bytes.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
    const record = decode(bytes, start, end);
    if (record?.position !== position + records.length || record.prev !== (link ?? record.prev)) break;
    records.push(record);
    link = linkOf(record);
  }
  return records;
}
