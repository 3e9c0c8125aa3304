// Writes file changes. A call says what it would change and only its result says that it did, so a row may come in two steps.

import { addedText, type FileChangeRecord, linesWith } from '../records/index.ts'
import { type Changes, ROLLOUT } from './changes.ts'
import { diffText } from './expressions.ts'
import { indexKey } from './index-keys.ts'
import type { Thread } from './lineage.ts'
import { packDiff } from './text.ts'

interface Stored {
  id: number
  applied: number
  diff: string | null
}

const EARLIER_TIME = 'at = coalesce(min(at, :at), at, :at)'

export function writeFileChange(changes: Changes, thread: Thread, record: FileChangeRecord): void {
  const { sql } = changes
  const { path, change, callId, at, movedFrom, proposed } = record
  const key = changes.keyOfCall('file_change', thread, record, Boolean(proposed))
  if (!proposed && record.diff === undefined && applyProposed(changes, thread, key)) return

  const row = {
    thread: thread.id,
    key,
    path,
    change,
    callId,
    at,
    movedFrom,
    turn: changes.turnRow(thread, record.turnId),
  }
  const stored = sql.get<Stored>(
    `SELECT id, applied, ${diffText('f')} AS diff FROM file_change f WHERE thread = :thread AND key = :key AND path = :path`,
    row,
  )
  const isBetter = !stored?.applied || (changes.lane === ROLLOUT && !proposed)
  const diff = (isBetter ? (record.diff ?? stored?.diff) : (stored.diff ?? record.diff)) ?? null
  const applied = Number(Boolean(stored?.applied) || !proposed)
  const id =
    stored?.id ??
    sql.insert(
      'INSERT INTO file_change (thread, key, path, change, applied) VALUES (:thread, :key, :path, :change, 0)',
      row,
    )
  sql.run(
    `UPDATE file_change SET ${EARLIER_TIME}, moved_from = coalesce(moved_from, :movedFrom), applied = :applied
     ${isBetter ? ', turn = :turn, call_id = :callId, change = :change' : ''} WHERE id = :id`,
    { ...row, id, applied },
  )
  if (diff === (stored?.diff ?? null) && applied === stored?.applied) return
  if (stored?.applied && stored.diff) changes.unindex(indexKey('file_change', id), addedText(stored.diff))
  if (applied && diff) changes.index(indexKey('file_change', id), addedText(diff))
  if (diff === null) return
  const removed = linesWith('-', diff).length
  sql.run(
    'UPDATE file_change SET lines_added = ?, lines_removed = ?, diff = ? WHERE id = ?',
    // A deletion that does not quote its file removed an unknown number of lines.
    ...[linesWith('+', diff).length, change === 'delete' && !removed ? null : removed, packDiff(diff), id],
  )
}

/** Takes a result's word that its call succeeded. Returns whether the call's files are known with their diffs. */
function applyProposed(changes: Changes, thread: Thread, key: string): boolean {
  const described = 'thread = ? AND key = ? AND diff IS NOT NULL'
  if (changes.sql.has(`SELECT 1 FROM file_change WHERE ${described} AND applied`, thread.id, key)) return true
  const rows = changes.sql.all<{ id: number; diff: string }>(
    `UPDATE file_change SET applied = 1 WHERE ${described} RETURNING id, ${diffText('file_change')} AS diff`,
    thread.id,
    key,
  )
  for (const { id, diff } of rows) if (diff) changes.index(indexKey('file_change', id), addedText(diff))
  return rows.length > 0
}
