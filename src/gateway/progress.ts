// Follows a response through its events: its phase, how it ends, and which events capture needs. The provider says what
// each event means.
import { isObjectAt, skipValue, textField } from '../base/index.ts'
import type { Dialect, Outcome, Provider, Setback } from '../records/index.ts'
import { outcomeOfStatus } from './failures.ts'

/** Even a shorter event counts as this much against the capture limit, since keeping one takes memory of its own. */
const LEAST_EVENT_BYTES = 256
const BLOCK_BYTES = 32_000

/** How long a response's first events wait for its first output, while a router could still move the request. */
export const PREAMBLE_WAIT_MS = 10_000
/** What a router is told of an overload that comes inside a response. */
export const OVERLOAD: Setback = { outcome: 'refused', status: 503 }

export class Progress {
  dialect: Dialect
  readonly events: Buffer[] = []
  /** Events of any kind. */
  seen = 0
  deltaCount = 0
  /** Events were left out because the capture limit was reached. */
  overflowed = false
  /** The upstream has taken the request. Some servers show that only by answering it. */
  created = false
  responseId: string | null = null
  /** Set by the last event. `status` is that of an error frame. */
  ending: { outcome: Outcome; status?: number } | null = null
  /** The latest event is an error, though not one that ends the response. */
  isAtError = false
  /** No event has had any output, so the client would miss nothing if another upstream took the request. */
  isInPreamble = true
  /** The upstream has said that it is overloaded, before it gave any output. */
  isTurnedAway = false
  readonly #provider: Provider
  readonly #inFrames: boolean
  #room: number
  /** Kept events are copied here one after another, which is much quicker than an allocation for each. */
  #block = Buffer.alloc(0)
  #blockUsed = 0
  #openItems = 0
  #isFinished = false
  #last: Buffer | null = null
  #keptUsagePastLimit = false

  constructor(provider: Provider, dialect: Dialect, transport: 'http' | 'websocket', captureBytes: number) {
    this.dialect = dialect
    this.#provider = provider
    this.#inFrames = transport === 'websocket'
    this.#room = captureBytes
  }

  get phase(): 'thinking' | 'writing' {
    return this.#openItems > 0 ? 'writing' : 'thinking'
  }

  /** For the message about a stall. */
  get lastType(): string | null {
    const type = this.#last && textField(this.#last, 'type')
    return type && /^[\w.]+$/.test(type) ? type : null
  }

  /** Takes the data of one event. True if it is the last. */
  see = (data: Buffer): boolean => {
    const meaning = this.dialect.meaningOf(data)
    const { skipped, accepts, responseId, writing = 0, outcome, error, isFinished, hasUsage } = meaning
    if (meaning.isOverload && this.isInPreamble) this.isTurnedAway = true
    else if (accepts) this.isTurnedAway = false
    this.isInPreamble &&= Boolean(meaning.isPreamble)
    this.seen++
    this.#last = data
    this.isAtError = error !== undefined
    if (accepts) this.created = true
    if (isFinished) this.#isFinished = true
    this.responseId = responseId ?? this.responseId
    this.#openItems = Math.max(0, this.#openItems + writing)
    if (outcome) this.ending = { outcome }
    // A client ignores an error frame that has no status, and waits for what follows.
    const status = (this.#inFrames && error?.status) || 0
    if (status >= 400)
      this.ending = { outcome: this.created ? 'failed' : outcomeOfStatus(this.#provider, status, data), status }
    if (this.ending?.outcome === 'failed' && this.isTurnedAway) this.ending.outcome = 'refused'

    if (skipped === 'delta') this.deltaCount++
    else if (!skipped) this.#keep(data, hasUsage)
    return this.ending !== null
  }

  /** Whether the data of an event that the stream's end cut short is nevertheless all there. */
  isWhole(data: Buffer): boolean {
    return isObjectAt(data, 0) ? skipValue(data, 0) > 0 : this.dialect.meaningOf(data).skipped === 'marker'
  }

  /** Notes an event that was relayed unread. It may have been the last, so a clean close now completes the response. */
  miss(): void {
    this.overflowed = true
    this.#isFinished = true
  }

  /** How a stream that stops here without a last event has ended. Null if it was interrupted. */
  outcomeOfStop(clean: boolean): Outcome | null {
    if (this.isAtError) return this.isTurnedAway ? 'refused' : 'failed'
    return clean && (this.#isFinished || !this.dialect.hasLastEvent) ? 'completed' : null
  }

  #keep(data: Buffer, hasUsage = false): void {
    this.#room -= Math.max(data.length, LEAST_EVENT_BYTES)
    // The last event may hold the usage, so it is kept even past the limit.
    if (this.#room < 0 && !this.ending) {
      this.overflowed = true
      if (!hasUsage) return
      if (this.#keptUsagePastLimit) this.events.pop()
      this.#keptUsagePastLimit = true
    }
    this.events.push(this.#copyOf(data))
  }

  /** A view or a pooled copy would keep alive the whole buffer that it is a part of. */
  #copyOf(data: Buffer): Buffer {
    if (data.length > this.#block.length - this.#blockUsed) {
      this.#block = Buffer.allocUnsafeSlow(Math.max(Math.min(BLOCK_BYTES, this.#room), data.length))
      this.#blockUsed = 0
    }
    const start = this.#blockUsed
    this.#block.set(data, start)
    this.#blockUsed += data.length
    return this.#block.subarray(start, this.#blockUsed)
  }
}
