// Reads what the findings are made from. Most threads have none, so all but their requests is read only on demand.
import type { Database } from '../../base/index.ts'
import { partText } from '../../store/expressions.ts'
import { conditions, parameters } from '../conditions.ts'
import type { Filter } from '../filter.ts'
import { usageRows } from '../usage.ts'
import { type Continuation, continuationsOf, type Request } from './requests.ts'
import { firstFrom } from './times.ts'

export interface ThreadFacts {
  session_id: string
  thread_id: string
  title: string | null
  requests: Request[]
  continuations: Continuation[]
  /** Every run of each command that has failed at least this often, in order. */
  runsOfFailing(times: number): CommandRun[]
  /** When any thread of the session changed a file. */
  changeTimes(): number[]
  /** The tool results that are long enough to be stored apart. */
  longResults(): ToolResult[]
  /** When the last prompt, task or tool result between two times came. The next request left then, or later. */
  lastInputBetween(from: number, to: number): number | null
  /** The instructions or the tools that the gateway saw up to a time, the latest two first. */
  versionsOf(field: string, until: number): { at: number; text: string }[]
}

interface Call {
  turn_id: string | null
  response_id: string | null
  /** When the model made the call. */
  at: number
}

export interface CommandRun extends Call {
  command: string
  cwd: string | null
  exit_code: number | null
  ranAt: number
}

export interface ToolResult extends Call {
  tool: string | null
  characters(): number
}

/** A thread's requests come with it as JSON, which is read several times as fast as a row for each. */
const REQUESTS = `SELECT json_group_array(json_object('turn_id', n.turn_id, 'root_turn_id', n.root_turn_id,
    'response_id', r.response_id, 'parent_response_id', r.parent_response_id, 'at', r.at, 'kind', r.kind,
    'model', r.model, 'provider', r.provider, 'serviceTier', r.service_tier, 'region', r.region,
    'stopReason', r.stop_reason, 'failure', NULL, 'isRolledBack', n.status IS 'rolled_back', 'isInFile', r.lanes > 1,
    'input', r.input, 'cached', r.cached, 'cacheWrite', r.cache_write, 'cacheWrite1h', r.cache_write_1h,
    'output', r.output) ORDER BY r.at, r.id)
  FROM response r LEFT JOIN turn n ON n.id = r.turn
  WHERE r.thread = t.id AND r.at NOT NULL AND r.input NOT NULL AND r.output NOT NULL`

/** A server may repeat a call id, so a row's call is the last one before it. */
const callOf = (row: string) => `LEFT JOIN part call ON call.id = (SELECT id FROM part
  WHERE thread = ${row}.thread AND call_id = ${row}.call_id AND kind = 'tool_call' AND at <= ${row}.at ORDER BY seq DESC)`

const RUNS = `SELECT c.command, c.cwd, c.exit_code, c.at AS ranAt, n.turn_id, call.response_id, coalesce(call.at, c.at) AS at
  FROM command c LEFT JOIN turn n ON n.id = c.turn ${callOf('c')}
  WHERE c.thread = @thread AND c.at NOT NULL AND c.command IN (
    SELECT command FROM command WHERE thread = @thread AND exit_code <> 0 GROUP BY 1 HAVING count(*) >= @times)
  ORDER BY c.at, c.id`

const LONG_RESULTS = `SELECT p.id, n.turn_id, call.response_id, call.at, call.tool_name AS tool
  FROM part p LEFT JOIN turn n ON n.id = p.turn ${callOf('p')}
  WHERE p.thread = ? AND p.kind = 'tool_result' AND p.packed NOT NULL AND call.at NOT NULL ORDER BY p.seq`

interface ThreadRow extends Pick<ThreadFacts, 'session_id' | 'thread_id' | 'title'> {
  thread: number
  session: number
  json: string
}

/** The threads that have any usage within the filter. Each is read whole. */
export function* threadsIn(db: Database, filter: Filter): Generator<ThreadFacts> {
  const threads = db.prepare<
    [unknown],
    ThreadRow
  >(`SELECT t.id AS thread, t.session, t.thread_id, s.session_id, s.title,
      (${REQUESTS}) AS json
    FROM thread t JOIN session s ON s.id = t.session
    WHERE t.id IN (SELECT thread FROM ${usageRows(filter)}) AND ${conditions(filter, {})}`)
  const values = (sql: string) => db.prepare<unknown[], number>(sql).pluck()
  const pairs = <Key = string, Value = string>(sql: string) => new Map(db.prepare<[], [Key, Value]>(sql).raw().all())
  const failureCounts = pairs<number, number>('SELECT thread, count(*) FROM command WHERE exit_code <> 0 GROUP BY 1')
  const failures = pairs(`SELECT thread || ' ' || response_id, outcome FROM exchange WHERE outcome <> 'completed'`)
  const rolledBack = pairs(`SELECT t.session || ' ' || n.turn_id, n.status FROM turn n JOIN thread t ON t.id = n.thread
    WHERE n.status = 'rolled_back' AND t.parent_thread_id IS NULL`)
  const compactions = values(`SELECT at FROM part WHERE thread = ? AND kind = 'compaction' AND at NOT NULL ORDER BY at`)
  const runs = db.prepare<[unknown], CommandRun>(RUNS)
  const changes = values(
    'SELECT f.at FROM thread t JOIN file_change f ON f.thread = t.id WHERE t.session = ? AND f.applied AND f.at NOT NULL ORDER BY 1',
  )
  const results = db.prepare<[number], Omit<ToolResult, 'characters'> & { id: number }>(LONG_RESULTS)
  const length = values(`SELECT length(${partText('p')}) FROM part p WHERE p.id = ?`)
  const inputs = values(`SELECT at FROM part
    WHERE thread = ? AND kind IN ('prompt', 'task', 'tool_result') AND at NOT NULL ORDER BY at`)
  const versions = db.prepare<[unknown], { at: number; text: string }>(`SELECT at, ${partText('p')} AS text
    FROM part p WHERE thread = @thread AND key >= @field || ':' AND key < @field || ';' AND at <= @until
    ORDER BY at DESC LIMIT 2`)

  for (const { thread, session, json, session_id, thread_id, title } of threads.iterate(parameters(db, filter))) {
    const requests: (Request & { root_turn_id: string | null })[] = JSON.parse(json)
    for (const request of requests) {
      request.failure = failures.get(`${thread} ${request.response_id}`) ?? null
      // A subagent's work goes with the turn that it was done for.
      if (rolledBack.has(`${session} ${request.root_turn_id}`)) request.isRolledBack = 1
    }
    let inputTimes: number[] | undefined
    yield {
      session_id,
      thread_id,
      title,
      requests,
      continuations: continuationsOf(requests, requests.length > 1 ? compactions.all(thread) : []),
      runsOfFailing: (times) => ((failureCounts.get(thread) ?? 0) < times ? [] : runs.all({ thread, times })),
      changeTimes: () => changes.all(session),
      longResults: () => results.all(thread).map((row) => ({ ...row, characters: () => length.get(row.id) ?? 0 })),
      lastInputBetween(from, to) {
        inputTimes ??= inputs.all(thread)
        const last = inputTimes[firstFrom(inputTimes, to + 1) - 1]
        return last !== undefined && last > from ? last : null
      },
      versionsOf: (field, until) => versions.all({ thread, field, until }),
    }
  }
}
