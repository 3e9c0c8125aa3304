// Rows with a plain key. Each statement merges so that the lanes may come in either order.

import type {
  CommandRecord,
  ExchangeRecord,
  FileChangeRecord,
  RateLimitRecord,
  ThreadRecord,
  TitleRecord,
  TurnRecord,
} from '../records/index.ts'
import { type Changes, LIVE, ROLLOUT } from './changes.ts'
import { indexKey } from './index-keys.ts'
import type { Thread } from './lineage.ts'
import { writeFileChange } from './write-file-changes.ts'

export type PlainRecord = ThreadRecord | TitleRecord | TurnRecord | CommandRecord | FileChangeRecord | RateLimitRecord

export function writeRow(changes: Changes, thread: Thread, record: PlainRecord): void {
  if (record.type === 'turn') writeTurn(changes, thread, record)
  else if (record.type === 'command') writeCommand(changes, thread, record)
  else if (record.type === 'thread') writeThread(changes, thread, record)
  else if (record.type === 'title') writeTitle(changes, thread, record)
  else if (record.type === 'file_change') writeFileChange(changes, thread, record)
  else writeRateLimit(changes, thread, record)
}

/** Sets each column to a parameter, in order. A stored value stands unless `replace`, and a missing one never clears it. */
const fill = (columns: string, replace: boolean) =>
  columns.replace(/\w+/g, replace ? '$& = coalesce(?, $&)' : '$& = coalesce($&, ?)')

/** Makes a statement in two forms: what a client's file says replaces a stored value, and what the wire says does not. */
const byLane = (statement: (replace: boolean) => string) => ({ [LIVE]: statement(false), [ROLLOUT]: statement(true) })

const THREAD_COLUMNS = `client_name, client_version, originator, thread_source, agent_name, cwd,
  git_remote, git_branch, git_commit, forked_after_turn_id`
const UPDATE_THREAD = byLane(
  (replace) => `UPDATE thread SET ${fill(THREAD_COLUMNS, replace)}, lanes = lanes | ? WHERE id = ?`,
)

/** A file's header describes the thread's start, so it beats what a later request says. */
function writeThread({ sql, lane }: Changes, thread: Thread, record: ThreadRecord): void {
  sql.run(
    UPDATE_THREAD[lane],
    ...[record.clientName, record.clientVersion, record.originator, record.threadSource, record.agentName, record.cwd],
    ...[record.gitRemote, record.gitBranch, record.gitCommit, record.forkedAfterTurnId, lane, thread.id],
  )
}

function writeTitle(changes: Changes, thread: Thread, { title }: TitleRecord): void {
  const rename = 'UPDATE thread SET title = :title WHERE id = :id AND title IS NOT :title'
  if (changes.sql.run(rename, { title, id: thread.id })) changes.touch(thread.session)
}

const UPDATE_TURN = byLane(
  (replace) => `UPDATE turn SET ${fill('parent_turn_id, root_turn_id, turn_trigger', false)},
    ${fill('cwd, model, reasoning_effort, duration_ms, ttft_ms, started_at', replace)} WHERE id = ?`,
)

function writeTurn(changes: Changes, thread: Thread, record: TurnRecord): void {
  const { sql, lane } = changes
  const id = changes.turnRow(thread, record.turnId)
  sql.run(
    UPDATE_TURN[lane],
    ...[record.parentTurnId, record.rootTurnId, record.trigger],
    ...[record.cwd, record.model, record.reasoningEffort, record.durationMs, record.ttftMs, record.startedAt, id],
  )
  if (!record.status) return
  // The gateway only infers how a turn ended, so an ending that the rollout states beats it. A rollback is final.
  // Within the rollout the later line stands, since a second reader may be behind the first.
  sql.run(
    `UPDATE turn SET status = :status, status_at = :at, status_lane = :lane WHERE id = :id AND CASE
       WHEN status IS NULL THEN 1
       WHEN status = 'rolled_back' THEN 0
       WHEN status_lane = :lane THEN :lane = ${LIVE} OR :status = 'rolled_back'
         OR coalesce(:at, 0) > coalesce(status_at, 0) OR (coalesce(:at, 0) = coalesce(status_at, 0) AND :status <> 'open')
       WHEN :lane = ${LIVE} THEN status = 'open'
       ELSE :status <> 'open' END`,
    { status: record.status, at: record.at, lane, id },
  )
}

function writeCommand(changes: Changes, thread: Thread, record: CommandRecord): void {
  const { sql, lane } = changes
  const turn = changes.turnRow(thread, record.turnId)
  const started = record.command ? record.at : null
  const key = changes.keyOfCall('command', thread, record, Boolean(record.command))
  const values = [record.exitCode, record.durationMs, record.cwd, record.callId, turn, started, thread.id, key]
  if (sql.run(UPDATE_COMMAND[lane], ...values) || !record.command) return
  const id = sql.insert(
    'INSERT INTO command (exit_code, duration_ms, cwd, call_id, turn, at, thread, key, command) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)',
    ...values,
    record.command,
  )
  changes.index(indexKey('command', id), record.command)
}

const UPDATE_COMMAND = byLane(
  (replace) =>
    `UPDATE command SET ${fill('exit_code, duration_ms, cwd, call_id, turn', replace)},
       at = (SELECT min(time) FROM (SELECT at AS time UNION ALL SELECT ?)) WHERE thread = ? AND key = ?`,
)

/** A window's use only rises until it resets, so each level is one row, at its first sighting. */
export function rateLimitKey({ limitId, windowMinutes, resetsAt, usedPercent }: RateLimitRecord): string {
  const resetHour = resetsAt === null ? '' : Math.round(resetsAt / 3_600_000)
  return `${limitId ?? ''} ${windowMinutes ?? ''} ${resetHour} ${usedPercent}`
}

function writeRateLimit(changes: Changes, thread: Thread, record: RateLimitRecord): void {
  changes.sql.run(
    `INSERT INTO rate_limit VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
     SET at = excluded.at, turn = excluded.turn, resets_at = excluded.resets_at WHERE excluded.at < at`,
    thread.id,
    rateLimitKey(record),
    changes.turnRow(thread, record.turnId),
    record.at,
    record.limitId,
    record.windowMinutes,
    record.usedPercent,
    record.resetsAt,
  )
}

const LONGEST_ERROR = 2000

/** `raw` is redacted JSON, compressed. */
export function writeExchange(
  changes: Changes,
  thread: Thread | undefined,
  record: ExchangeRecord,
  raw: Uint8Array | null,
): void {
  const { sql } = changes
  if (sql.has('SELECT 1 FROM exchange WHERE exchange_id = ?', record.exchangeId)) return
  const id = sql.insert(
    `INSERT INTO exchange (exchange_id, thread, turn, at, transport, method, path, status, outcome, dispatched, error, ttfb_ms,
       duration_ms, client_name, response_id, lineage_source, lineage_conflict, upstream, move_verdict)
     VALUES (:exchangeId, :thread, :turn, :at, :transport, :method, :path, :status, :outcome, :dispatched, :error, :ttfbMs,
       :durationMs, :clientName, :responseId, :lineageSource, :lineageConflict, :upstream, :moveVerdict)`,
    {
      ...record,
      thread: thread?.id,
      turn: thread?.kept ? changes.turnRow(thread, record.turnId) : null,
      dispatched: Number(record.dispatched),
      error: record.error?.slice(0, LONGEST_ERROR),
    },
  )
  if (raw) sql.run('INSERT INTO raw_exchange VALUES (?, ?, ?, ?)', id, record.at, raw.length, raw)
  if (thread?.kept && record.lineageSource)
    sql.run('UPDATE thread SET lineage_source = ? WHERE id = ?', record.lineageSource, thread.id)
}
