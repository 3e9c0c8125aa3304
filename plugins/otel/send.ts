// One send: ask the user if they have not agreed yet, then post what the receiver is owed, a batch at a time.
import path from 'node:path'
import { setImmediate as nextTick, setTimeout as sleep } from 'node:timers/promises'
import { type Host, withLock } from '../../src/plugin.ts'
import { Ledger } from './ledger.ts'
import { Outbox, type Selection } from './outbox.ts'
import { NotDelivered, post } from './receiver.ts'
import type { History, Sharing } from './rows.ts'
import type { Endpoint, Settings } from './settings.ts'
import { type Summary, Tally } from './summary.ts'

/** The most is the default of OpenTelemetry's own batching. */
const BATCH_SPANS = { first: 32, most: 512 }
const SLOW_ANSWER_MS = 1000
const RETRIES_WHEN_BUSY = 3
const FIRST_PAUSE_MS = 1000
const LONGEST_PAUSE_MS = 30_000

export interface SendOptions {
  /** Without it, what has finished since the user agreed. */
  since?: number
  /** Also what the receiver has been sent before. */
  again?: boolean
  dryRun?: boolean
  refresh: boolean
  settleMs: number
  lockWaitMs: number
  /** It is asked if the user has not agreed to this receiver, or to text. `preview` reads all that would leave. */
  approve(preview: () => Summary): boolean | Promise<boolean>
  /** No further request is made once it fires. */
  stop?: AbortSignal
  /** Ends the request that is under way. */
  abort?: AbortSignal
}

/** Null if the user has not agreed. */
export async function send(host: Host, settings: Settings, options: SendOptions): Promise<Summary | null> {
  const sharing = await host.sharing()
  const busy = { job: 'send', code: 'SendRunning', waitMs: options.lockWaitMs }
  return withLock(path.join(host.home, 'otel.lock'), busy, async () => {
    const ledger = new Ledger(host.home, settings.endpoint.address)
    let history: History | undefined
    try {
      history = await sharing.SharedHistory.open(host, { text: settings.text, refresh: options.refresh })
      return await sendHistory({ host, sharing, history, ledger }, settings, options)
    } finally {
      history?.close()
      ledger.close()
    }
  })
}

interface Parts {
  host: Host
  sharing: Sharing
  history: History
  ledger: Ledger
}

async function sendHistory(parts: Parts, { endpoint, text }: Settings, options: SendOptions): Promise<Summary | null> {
  const { history, ledger } = parts
  const { settleMs, again = false } = options
  const consent = ledger.consent()
  const agreedAt = consent?.since ?? Date.now()
  const isRoutine = options.since === undefined && !again
  const sentAfter = again ? Date.now() : 0
  const selection: Selection = { since: options.since ?? agreedAt, settleMs, text, sentAfter, isRoutine }
  const preview = () => {
    const outbox = new Outbox(history, ledger, { ...selection, text: false })
    const tally = new Tally()
    while (!outbox.isEmpty) tally.add(outbox.take(BATCH_SPANS.most).spans)
    return tally.summary(endpoint, selection, outbox)
  }
  if (options.dryRun) return preview()
  if ((!consent || (text && !consent.text)) && !(await options.approve(preview))) return null
  if (consent?.text !== text) ledger.agree({ text, since: agreedAt })
  return deliver(parts, endpoint, selection, options)
}

async function deliver(
  { host, sharing, history, ledger }: Parts,
  endpoint: Endpoint,
  selection: Selection,
  { stop, abort }: SendOptions,
): Promise<Summary> {
  const outbox = new Outbox(history, ledger, selection)
  const http = new sharing.HttpClient(host, endpoint.tls)
  const tally = new Tally()
  let mostSpans = BATCH_SPANS.first
  let retries = 0
  try {
    while (!outbox.isEmpty && !stop?.aborted) {
      const { spans, spanIds, completed } = outbox.take(mostSpans)
      let answer: Awaited<ReturnType<typeof post>> | undefined
      const postedAt = performance.now()
      try {
        answer = await (spans.length ? post(http, endpoint, spans, abort) : nextTick(undefined))
      } catch (error) {
        const askedMs = error instanceof NotDelivered ? error.retryAfterMs : undefined
        if (askedMs === undefined || askedMs > LONGEST_PAUSE_MS || retries === RETRIES_WHEN_BUSY) throw error
        await sleep(Math.max(askedMs, FIRST_PAUSE_MS * 2 ** retries++), undefined, { signal: stop })
        outbox.putBack()
        continue
      }
      if (answer === 'too large' && spans.length > 1) {
        mostSpans = Math.ceil(spans.length / 2)
        outbox.putBack()
        continue
      }
      // A receiver does not say which spans it has rejected, and the specification forbids sending them again.
      ledger.record(spanIds, completed)
      tally.add(spans, answer === 'too large' ? { spans: 1, reason: 'a span is too large' } : answer)
      mostSpans = nextBatchSize(mostSpans, performance.now() - postedAt)
      retries = 0
    }
    return tally.summary(endpoint, selection, outbox)
  } finally {
    if (tally.rejected.spans) host.count('otel_spans_rejected', tally.rejected.spans)
    await http.close()
  }
}

/**
 * A receiver may store a request that is given up on, and would then count it twice. Some, such as MLflow, take seconds
 * for a full batch, so a batch grows only while the answers are quick.
 */
export function nextBatchSize(size: number, answerMs: number): number {
  if (answerMs < SLOW_ANSWER_MS) return Math.min(BATCH_SPANS.most, Math.ceil(size * 1.25))
  return Math.min(size, Math.max(BATCH_SPANS.first, Math.ceil(size / 2)))
}
