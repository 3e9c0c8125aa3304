// Decompresses a copy of a stream, so that its events can be followed while its own bytes are relayed unchanged.
import type { Transform } from 'node:stream'
import { setImmediate as nextTurn } from 'node:timers/promises'
import zlib from 'node:zlib'
import { ZstdDecoder } from '../base/index.ts'

export const MOST_CODINGS = 3

/** Some programs leave out the zlib wrapper that the standard asks for. Its first byte names method 8. */
export const isRawDeflate = (start: Buffer): boolean => (start.readUInt8(0) & 0x0f) !== 8

interface Decoder {
  /** Throws where the stream is damaged. */
  push(chunk: Buffer): Iterable<Buffer> | AsyncIterable<Buffer>
  close(): void
}

export class ShadowDecoder {
  readonly #codings: string[]
  readonly #limit: number
  readonly #decoders: Decoder[] = []
  #room = 0
  #isReadable: boolean

  /** `codings` are in the order of `content-encoding`. `limit` is the most that one chunk may decode to. */
  constructor(codings: string[], limit: number) {
    this.#codings = codings
    this.#limit = limit
    this.#isReadable = codings.length <= MOST_CODINGS
  }

  /** Gives `take` what `chunk` decodes to, in pieces. False from the point of any damage, or of a chunk over the limit. */
  async push(chunk: Buffer, take: (piece: Buffer) => void): Promise<boolean> {
    this.#room = this.#limit
    this.#isReadable &&= await this.#decode(this.#codings.length - 1, chunk, take).catch(() => false)
    return this.#isReadable
  }

  close(): void {
    for (const decoder of this.#decoders.splice(0)) decoder?.close()
  }

  async #decode(layer: number, chunk: Buffer, take: (piece: Buffer) => void): Promise<boolean> {
    this.#decoders[layer] ??= decoderOf(this.#codings[layer], chunk)
    for await (const piece of this.#decoders[layer].push(chunk)) {
      this.#room -= piece.length
      if (this.#room < 0) return false
      if (layer === 0) take(piece)
      else if (!(await this.#decode(layer - 1, piece, take))) return false
      // A few bytes can decode to very many, and other calls must not wait for all of them.
      await nextTurn()
    }
    return true
  }
}

function decoderOf(coding: string | undefined, start: Buffer): Decoder {
  switch (coding) {
    case 'zstd':
      return new ZstdDecoder()
    case 'gzip':
    case 'x-gzip':
      return zlibDecoder(zlib.createGunzip())
    case 'br':
      return zlibDecoder(zlib.createBrotliDecompress())
    case 'deflate':
      return zlibDecoder(isRawDeflate(start) ? zlib.createInflateRaw() : zlib.createInflate())
    default:
      throw new Error('unknown coding')
  }
}

function zlibDecoder(stream: Transform): Decoder {
  let wake = () => {}
  for (const event of ['readable', 'error', 'close']) stream.on(event, () => wake())
  return {
    async *push(chunk) {
      let isTaken = false
      stream.write(chunk, () => {
        isTaken = true
        wake()
      })
      for (let piece = stream.read(); piece || !isTaken; piece = stream.read()) {
        if (piece) yield piece
        else if (stream.destroyed) break
        else
          await new Promise<void>((resolve) => {
            wake = resolve
          })
      }
      if (stream.errored) throw stream.errored
    },
    close: () => stream.destroy(),
  }
}
