// Sending a file to a session in pieces, so that a lost connection costs one piece.

import { randomKey, request } from "./api.js";

/** @import { Attachment } from "./types.js" */

const LARGEST = 20 << 20;
/** Small, since the answers to heartbeats wait behind it. */
const PIECE = 128 << 10;

/**
 * @param {string} session
 * @param {File} file
 * @param {AbortSignal} signal
 * @param {(share: number) => void} onProgress
 * @returns {Promise<Attachment>}
 */
export async function upload(session, file, signal, onProgress) {
  const attachment = { id: randomKey(), name: file.name, size: file.size };
  if (file.size > LARGEST) throw new Error(`${file.name} is over the limit of 20 MiB`);
  for (let offset = 0; offset === 0 || offset < file.size; offset += PIECE) {
    onProgress(offset / (file.size || 1));
    const body = { ...attachment, offset, base64: await encode(file.slice(offset, offset + PIECE)) };
    await request("POST", `/sessions/${session}/attachments`, { body, signal, isRepeatable: true });
  }
  return attachment;
}

/** @param {Blob} piece */
async function encode(piece) {
  const bytes = new Uint8Array(await piece.arrayBuffer());
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}
