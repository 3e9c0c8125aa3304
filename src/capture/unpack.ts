// Turns the bytes that the relay copied into what projectors read: unmasked frames, decompressed bodies and parsed events.
import zlib from 'node:zlib'
import { codeOf, findField, hasAscii, type JsonObject, readObject, unzstd } from '../base/index.ts'
import type { Context } from '../config/context.ts'
import { captureBytesOf } from '../gateway/context.ts'
import { codingsOf } from '../gateway/headers.ts'
import { isRawDeflate, MOST_CODINGS } from '../gateway/shadow-decoder.ts'
import { MessageReader, payloadOf } from '../gateway/ws-frames.ts'
import type { CapturedRequest, CapturedResponse, Headers } from '../records/index.ts'
import type { PackedResponse, ToWorker } from './messages.ts'

/** The events of one response together. A long stream of Chat Completions has about 20 values for each token. */
const VALUES_OF_RESPONSE = 5_000_000
/** This many events at the end are read even past that limit, since they hold the usage. */
const LAST_EVENTS = 2

export function unpackRequest(context: Context, { request, bytes }: ToWorker & { kind: 'open' }): CapturedRequest {
  if (request.method !== 'FRAME') return { ...request, body: unpackBody(context, bytes, request.headers) }
  const [message] = bytes ? new MessageReader().push(Buffer.from(bytes)) : []
  return { ...request, body: message ? payloadOf(message) : null }
}

export function unpackResponse(context: Context, { eventSizes, bytes, ...response }: PackedResponse): CapturedResponse {
  if (eventSizes.length === 0) return { ...response, events: [], body: unpackBody(context, bytes, response.headers) }
  const all = Buffer.from(bytes as ArrayBuffer)
  const events: JsonObject[] = []
  let [end, room, isOverLimit] = [0, VALUES_OF_RESPONSE, false]
  for (const [index, size] of eventSizes.entries()) {
    end += size
    isOverLimit ||= room < 0
    if (room < 0 && index < eventSizes.length - LAST_EVENTS) continue
    const event = readObject(all.toString('utf8', end - size, end))
    room -= event.values
    isOverLimit ||= event.isOverLimit
    if (event.object) events.push(event.object)
    else if (size > 0) context.count('capture_unreadable_events')
  }
  if (isOverLimit) context.count('capture_too_complex')
  return { ...response, events, body: null }
}

const ENDS_WITH_STREAM = ',"stream":true}'

/** Some clients put this field last, and a search from the start would go through their whole history. */
export const wantsStream = (body: Buffer | null): boolean =>
  body !== null &&
  (hasAscii(body, body.length - ENDS_WITH_STREAM.length, ENDS_WITH_STREAM) ||
    hasAscii(body, findField(body, 'stream'), 'true'))

function unpackBody(context: Context, bytes: ArrayBuffer | null, headers: Headers): Buffer | null {
  const decoded = bytes && decode(Buffer.from(bytes), codingsOf(headers), captureBytesOf(context.config.gateway))
  if (typeof decoded !== 'string') return decoded
  context.count(decoded)
  return null
}

/** The body, or the name of the counter that says why there is none. */
type Decoded = Buffer | 'capture_too_large' | 'capture_undecodable'

/** `codings` are in the order of `content-encoding`. */
export function decode(body: Buffer, codings: string[], limit: number): Decoded {
  if (codings.length > MOST_CODINGS) return 'capture_undecodable'
  try {
    return codings.reduceRight((bytes, coding) => decodeOne(bytes, coding, limit), body)
  } catch (error) {
    return codeOf(error).endsWith('_TOO_LARGE') ? 'capture_too_large' : 'capture_undecodable'
  }
}

function decodeOne(bytes: Buffer, coding: string, maxOutputLength: number): Buffer {
  switch (coding) {
    case 'zstd':
      return unzstd(bytes, maxOutputLength)
    case 'gzip':
    case 'x-gzip':
      return zlib.gunzipSync(bytes, { maxOutputLength })
    case 'br':
      return zlib.brotliDecompressSync(bytes, { maxOutputLength })
    case 'deflate':
      return (isRawDeflate(bytes) ? zlib.inflateRawSync : zlib.inflateSync)(bytes, { maxOutputLength })
    default:
      throw new Error('unknown coding')
  }
}
