// A session's model calls and tool calls, each with its times and with ids that do not depend on the lane that saw it.

import { hash } from 'node:crypto'
import { increment } from '../../src/plugin.ts'
import type { ExchangeRow, PartRow, Placed, ResponseRow, SessionRows } from './rows.ts'

export interface Timed {
  start: number
  end: number
}

interface Call extends Placed, Timed {
  /** The first is its span's id. The others are those that the same call has where it is stored under another thread. */
  ids: [string, ...string[]]
  responseId: string | null
}

/** A call that failed before the model answered has an exchange and no response. */
export interface ModelCall extends Call {
  type: 'model'
  response?: ResponseRow
  exchange?: ExchangeRow
}

export interface ToolCall extends Call {
  type: 'tool'
  call: PartRow
  result?: PartRow
  failed: boolean
}

export const keyOf = (...values: unknown[]): string => JSON.stringify(values)

export const spanIdOf = (...values: unknown[]): string => hash('sha256', keyOf(...values)).slice(0, 16)

export const timeOf = (iso: string | null | undefined): number | undefined => (iso ? Date.parse(iso) : undefined)

/** Some servers repeat ids, and two responses can have equal counts, so each key also says which of its kind it is. */
function occurrenceCounter() {
  const counts = new Map<string, number>()
  return (key: string) => increment(counts, key) - 1
}

/** `fallbackTime` places a row that has no time. */
export function modelCalls({ session, responses, exchanges }: SessionRows, fallbackTime: number): ModelCall[] {
  const exchangeOccurrence = occurrenceCounter()
  const unclaimed = new Map(
    exchanges.map((row) => [
      row.response_id ? keyOf(row.response_id, exchangeOccurrence(row.response_id)) : row.exchange_id,
      row,
    ]),
  )
  const [idOccurrence, occurrence] = [occurrenceCounter(), occurrenceCounter()]
  const answered = responses.map((response): ModelCall => {
    const { thread_id, turn_id, response_id, input_tokens, output_tokens } = response
    const exchangeKey = response_id ? keyOf(response_id, idOccurrence(response_id)) : ''
    const exchange = unclaimed.get(exchangeKey)
    unclaimed.delete(exchangeKey)

    // The count of output can still grow, so it identifies only a response that has no id.
    const identity = keyOf(response_id ?? output_tokens, input_tokens)
    const nth = occurrence(keyOf(thread_id, identity))
    const idIn = (thread: string) => spanIdOf('model', thread, identity, nth)
    // The store moves a response when the other lane names its subagent, or when the source of a fork turns up.
    const otherThreads = [response_id && session.session_id, response.maybe_inherited_from]
    const others = otherThreads.flatMap((thread) => (thread && thread !== thread_id ? [idIn(thread)] : []))
    const end = timeOf(response.created_at) ?? fallbackTime
    const times = exchange ? timesOf(exchange) : { start: end, end }
    const ids: Call['ids'] = [idIn(thread_id), ...others]
    return { type: 'model', thread_id, turn_id, ids, responseId: response_id, response, exchange, ...times }
  })
  const failed = [...unclaimed.values()]
    .filter(({ turn_id, outcome }) => turn_id !== null && outcome !== 'completed')
    .map((exchange): ModelCall => {
      const { thread_id, turn_id, exchange_id, response_id: responseId } = exchange
      const ids: Call['ids'] = [spanIdOf('exchange', exchange_id)]
      return { type: 'model', thread_id, turn_id, ids, responseId, exchange, ...timesOf(exchange) }
    })
  return [...answered, ...failed]
}

function timesOf({ started_at, duration_ms }: ExchangeRow): Timed {
  const start = Date.parse(started_at)
  return { start, end: start + Math.max(0, duration_ms ?? 0) }
}

export function toolCalls({ parts, failedCalls }: SessionRows, fallbackTime: number): ToolCall[] {
  const failures = new Set(failedCalls.map((row) => keyOf(row.thread_id, row.call_id, row.created_at)))
  const occurrence = occurrenceCounter()
  const unanswered = new Map<string, ToolCall>()
  const calls: ToolCall[] = []
  for (const part of parts) {
    const { thread_id, turn_id, call_id, created_at } = part
    const key = keyOf(thread_id, call_id ?? part.tool_name)
    if (part.kind === 'tool_call') {
      const start = timeOf(created_at) ?? fallbackTime
      const call: ToolCall = {
        type: 'tool',
        thread_id,
        turn_id,
        ids: [spanIdOf('tool', key, occurrence(key))],
        responseId: part.response_id,
        call: part,
        failed: failures.has(keyOf(thread_id, call_id, created_at)),
        start,
        end: start,
      }
      calls.push(call)
      unanswered.set(key, call)
    }
    const call = part.kind === 'tool_result' && unanswered.get(key)
    if (call) {
      unanswered.delete(key)
      call.result = part
      call.end = Math.max(call.start, timeOf(created_at) ?? 0)
    }
  }
  return calls
}

/**
 * A client's file says only when a response ended. Such a call is taken to have begun as soon as it could: at the start
 * of its turn, or when the response before it and that response's tools had ended.
 */
export function estimateStarts(turnStart: number, models: ModelCall[], tools: ToolCall[]): void {
  const waiting = tools.toSorted((a, b) => b.start - a.start)
  let couldStart = turnStart
  for (const model of models.toSorted((a, b) => a.end - b.end)) {
    if (!model.exchange) model.start = Math.min(couldStart, model.end)
    couldStart = Math.max(couldStart, model.end)
    const isCalledBy = (tool: ToolCall) =>
      tool.start <= model.end || (tool.responseId !== null && tool.responseId === model.responseId)
    for (let tool = waiting.at(-1); tool && isCalledBy(tool); tool = waiting.at(-1)) {
      couldStart = Math.max(couldStart, tool.end)
      waiting.pop()
    }
  }
}
