import { dirname } from "../util/file_path.ts";
import { reasonOf } from "../util/errors.ts";
import { AttemptFailed } from "../model/failure.ts";
import { statIfExists, syncDirectory } from "./files.ts";

const LINE_FEED = 10;
const encoder = new TextEncoder();

/** Appends whole lines to whichever file has this path now, so that it follows rotation. */
export class AppendFile {
  #path: string;
  #open: { file: Deno.FsFile; info: Deno.FileInfo; nameSynced: boolean } | undefined;
  #dirty = false;

  constructor(path: string) {
    this.#path = path;
  }

  /** Adds the line break itself, which spares a copy of a large line. */
  append(line: string): void {
    const bytes = new Uint8Array(Buffer.byteLength(line) + 1);
    bytes[encoder.encodeInto(line, bytes).written] = LINE_FEED;
    try {
      const current = statIfExists(this.#path);
      if (current?.ino !== this.#open?.info.ino || current?.dev !== this.#open?.info.dev) this.close();
      this.#open ??= this.#create();
      this.#dirty = true;
      writeWhole(this.#open.file, bytes, current?.size ?? 0);
    } catch (error) {
      throw new AttemptFailed(`io: ${reasonOf(error)}`, {
        hint: error instanceof Deno.errors.NotFound
          ? `Create the directory ${dirname(this.#path)}: bellhop creates only the file.`
          : "Check the file's permissions and the free space on its disk.",
      });
    } finally {
      // Frees it now. Left to the garbage collector, each listener's copy would pile up.
      bytes.buffer.transfer(0);
    }
  }

  #create(): { file: Deno.FsFile; info: Deno.FileInfo; nameSynced: boolean } {
    const file = Deno.openSync(this.#path, { append: true, create: true });
    const info = file.statSync();
    return { file, info, nameSynced: info.size > 0 };
  }

  async flush(): Promise<void> {
    const open = this.#open;
    // Pipes and devices cannot be synced.
    if (!this.#dirty || !open?.info.isFile) return;
    this.#dirty = false;
    try {
      await open.file.syncData();
      if (!open.nameSynced) await syncDirectory(dirname(this.#path));
      open.nameSynced = true;
    } catch (error) {
      // Rotated meanwhile: `close` has synced it.
      if (open !== this.#open) return;
      this.#dirty = true;
      throw new AttemptFailed(`cannot write ${this.#path} to disk: ${reasonOf(error)}`);
    }
  }

  close(): void {
    if (!this.#open) return;
    using file = this.#open.file;
    const { isFile } = this.#open.info;
    this.#open = undefined;
    if (isFile) file.syncDataSync();
  }
}

/** On a full disk, takes back half a line, which would spoil the next one too. */
function writeWhole(file: Deno.FsFile, bytes: Uint8Array, sizeBefore: number): void {
  let written = 0;
  try {
    while (written < bytes.length) written += file.writeSync(bytes.subarray(written));
  } catch (error) {
    if (written > 0 && file.statSync().size === sizeBefore + written) file.truncateSync(sizeBefore);
    throw error;
  }
}
