// Reads a zstd file. A frame's checksum is at its end, so the file is checked before any of it is handed out.
import fs from 'node:fs'
import { LRUCache } from 'lru-cache'
import { codeOf, mostUnpackedBytes, ZstdDecoder, zstdError } from '../base/index.ts'

const PACKED_CHUNK = 2 ** 16
/** Lines cost time however short they are. A real one takes several compressed bytes, for its time alone. */
const mostLines = (size: number) => 1_000_000 + size

/** The file is damaged or over a limit, so reading it again would give no more. */
export const isFaultOfArchive = (error: unknown): boolean => codeOf(error).includes('ZSTD')

interface Check {
  /** How much of the unpacked file may be read. */
  soundBytes: number
  fault: unknown
}

/** Many readers want only a file's first line, and must not each pay for all of it. `max` would allocate at start-up. */
const checks = new LRUCache<string, Check>({ maxSize: 100_000, sizeCalculation: () => 1 })

/** Yields the unpacked file from the offset `from`. After what is sound, it throws if anything is not. */
export function* unpackedChunks(descriptor: number, from: number): Generator<Buffer> {
  const { dev, ino, size, ctimeMs } = fs.fstatSync(descriptor)
  const key = `${dev} ${ino} ${size} ${ctimeMs}`
  const { soundBytes, fault } = checks.get(key) ?? check(descriptor, size)
  checks.set(key, { soundBytes, fault })
  const decoder = new ZstdDecoder()
  try {
    for (const piece of from < soundBytes ? piecesOf(descriptor, decoder) : []) {
      const start = decoder.size - piece.length
      if (decoder.size > from) yield piece.subarray(Math.max(0, from - start), soundBytes - start)
      if (decoder.size >= soundBytes) break
    }
  } finally {
    decoder.close()
  }
  if (fault) throw fault
}

function check(descriptor: number, size: number): Check {
  const decoder = new ZstdDecoder()
  try {
    let lines = 0
    for (const piece of piecesOf(descriptor, decoder)) {
      for (let at = piece.indexOf(10); at >= 0; at = piece.indexOf(10, at + 1)) lines++
      if (decoder.size > mostUnpackedBytes(size) || lines > mostLines(size)) throw zstdError('ZSTD_OUTPUT_TOO_LARGE')
    }
    // A file that is only cut short gives what it holds.
    return { soundBytes: decoder.size, fault: decoder.isInFrame ? zstdError('DAMAGED_ZSTD') : null }
  } catch (fault) {
    if (!isFaultOfArchive(fault)) throw fault
    return { soundBytes: decoder.checkedSize, fault }
  } finally {
    decoder.close()
  }
}

function* piecesOf(descriptor: number, decoder: ZstdDecoder): Generator<Buffer> {
  const packed = Buffer.allocUnsafe(PACKED_CHUNK)
  for (let position = 0; ; ) {
    const read = fs.readSync(descriptor, packed, 0, packed.length, position)
    if (!read) return
    position += read
    yield* decoder.push(packed.subarray(0, read))
  }
}
