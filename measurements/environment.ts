import { statfsSync } from "node:fs";
import { systemDisk } from "../system/disk.ts";

export interface Environment {
  readonly node: string;
  readonly platform: string;
  readonly fileSystem: string;
  /** Whether the file system accepts a sync of a folder, which keeps a new file's name through a power loss. */
  readonly directorySync: boolean;
}

/** From linux/magic.h. Other systems number theirs as they are loaded. */
const LINUX_FILE_SYSTEMS: Partial<Record<number, string>> = {
  0xef53: "ext2/3/4",
  0x58465342: "xfs",
  0x9123683e: "btrfs",
  0xf2f52010: "f2fs",
  0x01021994: "tmpfs",
  0x794c7630: "overlayfs",
  0x6969: "nfs",
  0x65735546: "fuse",
  0x01021997: "9p",
};

function canSync(folder: string): boolean {
  try {
    systemDisk.syncFolder(folder);
    return true;
  } catch {
    return false;
  }
}

export function environmentOf(folder: string): Environment {
  const { type } = statfsSync(folder);
  const name = process.platform === "linux" ? LINUX_FILE_SYSTEMS[type] : undefined;
  return {
    node: process.version,
    platform: `${process.platform}-${process.arch}`,
    fileSystem: name ?? `type 0x${type.toString(16)}`,
    directorySync: canSync(folder),
  };
}
