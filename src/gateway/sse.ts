// Server-sent events as bytes. Lines may end in LF, CRLF or CR.
import { hasAscii } from '../base/index.ts'

const LF = 0x0a
const CR = 0x0d
const BOM = '\xef\xbb\xbf'
const FIELD_STARTS = ['data:', 'event:', 'id:', 'retry:', ':']

const isBreak = (byte?: number) => byte === LF || byte === CR

/** Whether a body that starts with `start` is an event stream. Undefined while there is too little to tell. */
export function looksLikeEvents(start: Buffer): boolean | undefined {
  const head = start.toString('latin1', 0, 64)
  if (BOM.startsWith(head)) return undefined
  const text = head.replace(/^(\xef\xbb\xbf)?[\r\n]*/, '')
  if (FIELD_STARTS.some((field) => text.startsWith(field))) return true
  return head.length < 64 && FIELD_STARTS.some((field) => field.startsWith(text)) ? undefined : false
}

/**
 * Whether a body that is labelled as a stream is something else, such as JSON, HTML or a sentence. A field of any name
 * counts as a stream. Undefined while there is too little to tell.
 */
export function beliesLabel(start: Buffer): boolean | undefined {
  const afterName = /^[\s\xef\xbb\xbf]*[a-z_-]*(.?)/s.exec(start.toString('latin1', 0, 256))?.[1]
  return afterName ? !':\r\n'.includes(afterName) : undefined
}

/** Cuts a stream so that each piece ends where an event ends. */
export class EventSplitter {
  #pending: Buffer[] = []
  #lastByte: number | undefined
  pendingBytes = 0

  /** The events that `chunk` completes, if any. */
  push(chunk: Buffer): Buffer | null {
    const end = this.#lastBoundary(chunk)
    this.#lastByte = chunk.at(-1) ?? this.#lastByte
    const whole = end === 0 ? null : this.#take(end === chunk.length ? chunk : chunk.subarray(0, end))
    if (end < chunk.length) {
      this.#pending.push(chunk.subarray(end))
      this.pendingBytes += chunk.length - end
    }
    return whole
  }

  /** Takes the bytes of the event that is not finished. */
  rest(): Buffer {
    return this.#take(Buffer.alloc(0))
  }

  #take(tail: Buffer): Buffer {
    if (this.pendingBytes === 0) return tail
    this.pendingBytes = 0
    return Buffer.concat([...this.#pending.splice(0), tail])
  }

  #lastBoundary(chunk: Buffer): number {
    for (let at = chunk.length - 1; at >= 0; at--) {
      if (!isBreak(chunk[at])) continue
      const before = at === 0 ? this.#lastByte : chunk[at - 1]
      const endsCrLf = before === CR && chunk[at] === LF
      if (isBreak(before) && !endsCrLf) return chunk[at] === CR && chunk[at + 1] === LF ? at + 2 : at + 1
      // The LF of a blank line whose CR already ended the last piece.
      if (endsCrLf && at === 0 && this.pendingBytes === 0) return 1
    }
    return 0
  }
}

/**
 * Calls `visit` with the data of each event, until it returns true. The result is the offset at which that event
 * starts, or -1. An event without data, such as a comment, is skipped.
 */
export function findEvent(bytes: Buffer, visit: (data: Buffer) => boolean): number {
  const hasCr = bytes.includes(CR)
  for (let at = hasAscii(bytes, 0, BOM) ? BOM.length : 0, eventStart = 0; at < bytes.length; eventStart = at) {
    const { data, next } = readEvent(bytes, at, hasCr)
    if (data && visit(data)) return eventStart
    at = next
  }
  return -1
}

/** Reads up to the next blank line. The data of several lines is joined in a buffer that doubles, to take linear time. */
function readEvent(bytes: Buffer, from: number, hasCr: boolean): { data: Buffer | null; next: number } {
  let data: Buffer | null = null
  let length = 0
  let next = from
  while (next < bytes.length) {
    const at = next
    const end = lineEnd(bytes, at, hasCr)
    next = bytes[end] === CR && bytes[end + 1] === LF ? end + 2 : end + 1
    if (end === at) break
    if (!hasAscii(bytes, at, 'data:')) continue
    const start = bytes[at + 5] === 0x20 ? at + 6 : at + 5
    if (data) {
      const needed: number = length + 1 + end - start
      if (needed > data.length) data = Buffer.concat([data], 2 * needed)
      data[length++] = LF
      bytes.copy(data, length, start, end)
    }
    data ??= bytes.subarray(start, end)
    length += end - start
  }
  return { data: data && length < data.length ? data.subarray(0, length) : data, next }
}

function lineEnd(bytes: Buffer, from: number, hasCr: boolean): number {
  if (hasCr || bytes[from] === LF) {
    let at = from
    while (at < bytes.length && !isBreak(bytes[at])) at++
    return at
  }
  const at = bytes.indexOf(LF, from)
  return at < 0 ? bytes.length : at
}
