import xxhash from "xxhash-wasm";

type Hasher = Awaited<ReturnType<typeof xxhash>>;

let hasher: Hasher;
let loading: Promise<Hasher> | undefined;

/** Must settle before the first checksum. Opening a store sees to that. */
export async function loadChecksum(): Promise<void> {
  hasher = await (loading ??= xxhash());
}

export const CHECKSUM_DIGITS = 16;

const HEX_PAIRS = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));
const digest = new DataView(new ArrayBuffer(8));

/** xxhash64 in hex. It finds damage, not forgery. */
export function checksum(content: string | Uint8Array): string {
  return (typeof content === "string" ? hasher.h64(content) : hasher.h64Raw(content))
    .toString(16)
    .padStart(CHECKSUM_DIGITS, "0");
}

/** Whether `bytes` spells the checksum of `content` at `offset`. It builds no string: every record read comes here. */
export function hasChecksum(content: Uint8Array, bytes: Uint8Array, offset: number): boolean {
  digest.setBigUint64(0, hasher.h64Raw(content));
  for (let index = 0; index < 8; index++, offset += 2) {
    const pair = HEX_PAIRS[digest.getUint8(index)]!;
    if (bytes[offset] !== pair.charCodeAt(0) || bytes[offset + 1] !== pair.charCodeAt(1)) return false;
  }
  return true;
}
