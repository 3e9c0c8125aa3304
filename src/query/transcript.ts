// Reads one page of a thread: its parts, preceded by those that it inherited as a fork, with their turns, commands and
// changed files.
import { type Database, getOrCompute, HypError } from '../base/index.ts'
import type { PartKind, TurnStatus } from '../records/index.ts'
import { isoTime, PART_ID, partText, placed } from '../store/expressions.ts'
import { type Page, parameters, rowConditions } from './conditions.ts'
import type { Filter } from './filter.ts'
import { type MessageRow, readParts } from './parts.ts'
import { type ThreadRow, threadRows } from './tree.ts'
import { RESPONSE_ROWS, TOTALS, type Totals } from './usage.ts'

export interface RunCommand {
  command: string
  exit_code: number | null
  duration_ms: number | null
}

export interface ChangedFile {
  path: string
  change: string
}

/** The commands that were run and the files that were changed. */
export interface Effects {
  commands: RunCommand[]
  files: ChangedFile[]
}

export interface TranscriptPart extends MessageRow, Effects {
  /** True if the part comes from a thread that this one was forked from. `thread_id` names that thread. */
  inherited: boolean
}

/** A turn's effects are those that no tool call caused, such as the commands that the user typed. */
export interface TranscriptTurn extends Totals, Effects {
  turn_id: string
  thread_id: string
  model: string | null
  status: TurnStatus
  started_at: string | null
  duration_ms: number | null
  ttft_ms: number | null
}

export interface Transcript {
  thread: ThreadRow
  /** Of this thread alone. */
  totals: Totals
  /** Parts on all pages. */
  total: number
  offset: number
  parts: TranscriptPart[]
  /** The turns that `parts` are in. */
  turns: TranscriptTurn[]
}

export interface TranscriptOptions extends Page {
  /** A negative one counts from the end. */
  offset?: number
  /** The id of a part, message, call, response or turn. The page that holds it is returned, whatever `offset` is. */
  around?: string
  without?: PartKind[]
  /**
   * Gives null for the text of a long tool result that did not fail, and of a long call that has effects to show
   * instead. Decompressing that text would take most of the time.
   */
  fold?: boolean
  /** Its times and model narrow the parts. */
  filter?: Filter
}

const foldedText = (calls: Iterable<number>) =>
  `iif(p.kind = 'tool_result' AND p.failed IS NOT 1 OR p.id IN (${[...calls]}), p.text, ${partText('p')})`

export function transcript(db: Database, threadId: string, options: TranscriptOptions = {}): Transcript {
  return db.transaction(() => {
    const thread = db.prepare<[string], ThreadRow>(threadRows('t.thread_id = ?')).get(threadId)
    if (!thread) throw new HypError(`no thread has the id '${threadId}'. 'hyp sessions' lists the sessions.`)
    const segments = segmentsOf(db, threadId)
    const ids = segments.flatMap((segment) => partIds(db, segment, options))
    const { limit = Number.MAX_SAFE_INTEGER, around } = options
    const target = around === undefined ? -1 : indexOf(db, segments, ids, around)
    const offset = target < 0 ? fromStart(options.offset ?? 0, ids.length) : target - (target % Math.max(1, limit))
    const page = ids.slice(offset, offset + limit)
    const onPage = { page: JSON.stringify(page), threads: JSON.stringify(segments.map((segment) => segment.thread)) }
    const { ofCall, ofTurn } = effectsOn(db, onPage)
    const parts = readParts(db, page, options.fold ? foldedText(ofCall.keys()) : undefined).map((part, index) => {
      const { commands, files } = ofCall.get(page[index] as number) ?? noEffects()
      return Object.assign(part, { inherited: part.thread_id !== threadId, commands, files })
    })
    const turns = turnsOf(db, onPage).map(({ id, ...turn }) => Object.assign(turn, ofTurn.get(id) ?? noEffects()))
    const totals = db.prepare(`SELECT ${TOTALS} FROM usage_rollup u WHERE u.thread = ?`)
    return { thread, totals: totals.get(segments.at(-1)?.thread) as Totals, total: ids.length, offset, parts, turns }
  })()
}

const fromStart = (offset: number, total: number) => (offset < 0 ? Math.max(0, total + offset) : offset)

function partIds(db: Database, segment: Segment, { without = [], filter = {} }: TranscriptOptions): number[] {
  const narrowing = { since: filter.since, until: filter.until, model: filter.model }
  // A clause is added only when it is needed, because without any SQLite can answer from an index alone.
  const clauses = [
    rowConditions(narrowing, 'p'),
    ...(without.length ? ['p.kind NOT IN (SELECT value FROM json_each(@without))'] : []),
    ...(segment.forkedAt === null ? [] : [IS_INHERITED]),
  ]
  const sql = `SELECT p.id FROM part p LEFT JOIN turn n ON n.id = p.turn
    WHERE p.thread = @thread AND ${clauses.join(' AND ')} ORDER BY p.seq, p.id`
  const values = { ...parameters(db, narrowing), ...segment, without: JSON.stringify(without) }
  return db.prepare<[unknown], number>(sql).pluck().all(values)
}

function indexOf(db: Database, segments: Segment[], ids: number[], wanted: string): number {
  const sql = `SELECT p.id FROM part p ${placed('p')}
    WHERE p.thread IN (${segments.map(({ thread }) => thread)}) AND
      ? IN (${PART_ID}, t.thread_id || '/' || p.key, p.call_id, p.response_id, n.turn_id)`
  const matches = new Set(db.prepare(sql).pluck().all(wanted))
  return ids.findIndex((id) => matches.has(id))
}

/** The offset in a thread's transcript of the first part that has the id, as `around` takes it. */
export function offsetOf(db: Database, threadId: string, id: string): number | undefined {
  const segments = segmentsOf(db, threadId)
  const ids = segments.flatMap((segment) => partIds(db, segment, {}))
  const index = indexOf(db, segments, ids, id)
  return index < 0 ? undefined : index
}

/** The last part that a fork inherited. */
export function forkPoint(db: Database, threadId: string): MessageRow | undefined {
  const inherited = segmentsOf(db, threadId).slice(0, -1)
  return readParts(db, inherited.flatMap((segment) => partIds(db, segment, {})).slice(-1))[0]
}

/** A thread whose parts belong to a transcript. */
interface Segment {
  thread: number
  /** When the fork was made. Null for the transcript's own thread, all of whose parts are included. */
  forkedAt: number | null
  /** If the fork was made from an earlier turn, this is the start of the first turn that it did not inherit. */
  leftAt: number | null
}

/** Whether the part `p`, in the turn `n`, is in the segment that the parameters give. */
const IS_INHERITED = `coalesce(p.at, 0) <= @forkedAt
  AND (@leftAt IS NULL OR coalesce(n.started_at, p.at, 0) < @leftAt)
  AND NOT (n.status IS 'rolled_back' AND coalesce(n.status_at, 0) <= @forkedAt)`

interface Link {
  id: number
  source: string | null
  began: number | null
  lastTurn: string | null
}

/** Oldest first. The list goes back until an ancestor is not stored, or is hidden from this connection. */
function segmentsOf(db: Database, threadId: string): Segment[] {
  const chain = forkChain(db, threadId)
  const startsSql = `SELECT turn_id, min(started_at) FROM turn WHERE thread IN (${chain.map(({ id }) => id)}) GROUP BY 1`
  const starts = new Map(db.prepare<[], [string | null, number | null]>(startsSql).raw().all())
  const startAfter = db.prepare('SELECT min(started_at) FROM turn WHERE thread = ? AND started_at > ?')
  let forkedAt: number | null = null
  let lastStart: number | null = null
  const segments = chain.map(({ id, began, lastTurn }): Segment => {
    const segment = { thread: id, forkedAt, leftAt: startAfter.pluck().get(id, lastStart) as number | null }
    forkedAt = earlier(forkedAt, began)
    lastStart = earlier(lastStart, starts.get(lastTurn) ?? null)
    return segment
  })
  return segments.reverse()
}

const earlier = (a: number | null, b: number | null) => (a === null || b === null ? (a ?? b) : Math.min(a, b))

/** The thread, the one it was forked from, and so on. A subagent ends the chain: its parent's history is not shown. */
function forkChain(db: Database, threadId: string): Link[] {
  const sql = `SELECT id, iif(parent_thread_id IS NULL, forked_from_thread_id, NULL) AS source,
    coalesce(began_at, started_at) AS began, forked_after_turn_id AS lastTurn FROM thread WHERE thread_id = ? AND kept`
  const find = db.prepare<[string], Link>(sql)
  const chain = new Map<number, Link>()
  let link = find.get(threadId)
  while (link && !chain.has(link.id)) {
    chain.set(link.id, link)
    link = link.source === null || link.began === null ? undefined : find.get(link.source)
  }
  return [...chain.values()]
}

/** JSON arrays of row ids: the parts on a page, and the threads of the transcript. */
interface OnPage {
  page: string
  threads: string
}

const PAGE_THREADS = '(SELECT value FROM json_each(@threads))'

const ofPage = (column: string): string =>
  `(SELECT ${column} FROM part WHERE id IN (SELECT value FROM json_each(@page)))`

function turnsOf(db: Database, onPage: OnPage) {
  const sql = `WITH u AS MATERIALIZED (${RESPONSE_ROWS} WHERE r.thread IN ${PAGE_THREADS} AND r.turn IN ${ofPage('turn')})
    SELECT n.id, n.turn_id, t.thread_id, n.model, coalesce(n.status, 'open') AS status,
      ${isoTime('n.started_at')} AS started_at, n.duration_ms, n.ttft_ms, ${TOTALS}
    FROM turn n JOIN thread t ON t.id = n.thread LEFT JOIN u ON u.turn = n.id
    WHERE n.id IN ${ofPage('turn')} GROUP BY n.id ORDER BY n.started_at, n.id`
  return db.prepare<[OnPage], Omit<TranscriptTurn, keyof Effects> & { id: number }>(sql).all(onPage)
}

const noEffects = (): Effects => ({ commands: [], files: [] })

/** Groups effects by the row id of the call that caused them, or by that of their turn if no call did. */
function effectsOn(db: Database, onPage: OnPage): Record<'ofCall' | 'ofTurn', Map<number, Effects>> {
  const ofCall = new Map<number, Effects>()
  const ofTurn = new Map<number, Effects>()
  const owned = (call: number | null, turn: number) =>
    getOrCompute(call === null ? ofTurn : ofCall, call ?? turn, noEffects)
  const commands = readEffects<RunCommand>(db, onPage, 'command', 'e.command, e.exit_code, e.duration_ms', 'e.id')
  for (const { call, turn, ...command } of commands) owned(call, turn).commands.push(command)
  const applied = '(SELECT * FROM file_change WHERE applied)'
  const files = readEffects<ChangedFile>(db, onPage, applied, 'e.path, e.change', 'e.path')
  for (const { call, turn, ...file } of files) owned(call, turn).files.push(file)
  return { ofCall, ofTurn }
}

/** A server may repeat a call id, so an effect belongs to the last call with that id before it. */
function readEffects<Effect>(db: Database, onPage: OnPage, table: string, columns: string, tieBreak: string) {
  const call = `SELECT p.id FROM part p WHERE p.thread = e.thread AND p.call_id = e.call_id AND p.kind = 'tool_call'`
  const sql = `SELECT coalesce((${call} AND p.at <= e.at ORDER BY p.seq DESC), (${call} ORDER BY p.seq)) AS call,
      e.turn, ${columns}
    FROM ${table} e WHERE e.thread IN ${PAGE_THREADS} AND (e.turn IN ${ofPage('turn')} OR e.call_id IN ${ofPage('call_id')})
    ORDER BY e.at, ${tieBreak}`
  return db.prepare<[OnPage], Effect & { call: number | null; turn: number }>(sql).all(onPage)
}
