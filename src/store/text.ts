// How text is laid out in the store: long text is compressed, and what people search for is indexed.
import { hash } from 'node:crypto'
import { createRequire } from 'node:module'
import type { Part, PartKind } from '../records/index.ts'

const zstd: typeof import('@bokuweb/zstd-wasm') = createRequire(import.meta.url)('@bokuweb/zstd-wasm')
await zstd.init()

const NO_DICTIONARY = new Uint8Array()
/** Setting one up takes as long as compressing a short text, so there is one for all. */
const compressor = zstd.createCCtx()
const decompressor = zstd.createDCtx()

export const compress = (bytes: Uint8Array, level = 1): Uint8Array =>
  zstd.compressUsingDict(compressor, bytes, NO_DICTIONARY, level)

export const decompress = (packed: Uint8Array): Uint8Array =>
  zstd.decompressUsingDict(decompressor, packed, NO_DICTIONARY)

const LONG_TEXT = 400

/** Blame reads thousands of diffs, and unpacking a short one takes longer than all that it then does with it. */
const LONG_DIFF = 2000

/** A diff's column holds short text as it is, and long text compressed. */
export const packDiff = (text: string): string | Uint8Array =>
  text.length < LONG_DIFF ? text : compress(Buffer.from(text))

export interface PackedPart extends Part {
  /** Long text, compressed. `text` then remains only if it is to be indexed. */
  packed?: Uint8Array
  /** Set on text that many threads repeat. */
  hash?: string
}

export const isIndexed = (kind: PartKind): boolean => kind === 'prompt' || kind === 'task' || kind === 'answer'

export const hashOf = (text: string): string => hash('sha256', text, 'base64url').slice(0, 22)

export function pack({ kind, text, failed }: Part): PackedPart {
  if (text === null || text.length < LONG_TEXT) return { kind, text, failed }
  return {
    kind,
    text: isIndexed(kind) ? text : null,
    failed,
    packed: compress(Buffer.from(text)),
    hash: kind === 'context' ? hashOf(text) : undefined,
  }
}
