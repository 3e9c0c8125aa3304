import type { ItemRecord, Provisional } from '../records/index.ts'
import { type Changes, LIVE, ROLLOUT } from './changes.ts'
import { indexKey } from './index-keys.ts'
import type { Thread } from './lineage.ts'
import { isIndexed, type PackedPart } from './text.ts'

interface Stored {
  lanes: number
  seq: number
  turn: number | null
  origin: number | null
  item_id: string | null
  response_id: string | null
}

/** An item with all that has been settled about its rows. */
interface Placement extends Omit<Stored, 'item_id'> {
  thread: number
  key: string
  record: ItemRecord
}

/** The key that an item is stored under, and its row if it has one. */
export interface ItemPlace {
  key: string
  stored?: Stored
}

/** Null if the item is provisional, and its thread has a better source of text. */
export function locateItem(changes: Changes, thread: Thread, record: ItemRecord): ItemPlace | null {
  if ((record.provisional || record.key.startsWith(PROVISIONAL)) && thread.hasRolloutText) return null
  if (changes.lane === ROLLOUT && !thread.hasRolloutText && record.parts.some(({ kind }) => kind !== 'context')) {
    dropProvisional(changes, thread)
  }
  const place = findPlace(changes, thread, record)
  if (record.callId && record.toolName && !record.provisional)
    changes.callSuffixes.set(record.callId, place.key.slice(record.key.length))
  return place
}

/** `parts` is called only if the text is needed: most items in a request are already stored. */
export function writeItem(
  changes: Changes,
  thread: Thread,
  record: ItemRecord,
  { key, stored }: ItemPlace,
  origin: number | null,
  parts: () => PackedPart[],
): void {
  if (stored && changes.lane === LIVE) {
    confirmLive(changes, thread, record, key, stored)
    return
  }
  // A rewritten file may have lost lines, so an item keeps the place that its rollout first gave it.
  const keepsPlace = stored && (stored.lanes & ROLLOUT || record.order === undefined)
  const placement: Placement = {
    thread: thread.id,
    key,
    record,
    origin: stored?.origin === null ? null : origin,
    lanes: changes.lane | (stored?.lanes ?? 0),
    seq: keepsPlace ? stored.seq : (record.order ?? nextOrder(changes, thread, record.at)),
    turn: changes.turnRow(thread, record.turnId) ?? stored?.turn ?? null,
    response_id: record.responseId ?? stored?.response_id ?? null,
  }
  if (stored) overwrite(changes, placement, parts())
  else changes.added.messages += insert(changes, placement, parts())
}

function findPlace(changes: Changes, thread: Thread, record: ItemRecord): ItemPlace {
  const find = (key: string) => ({
    key,
    stored: changes.sql.get<Stored>(
      'SELECT lanes, seq, turn, origin, item_id, response_id FROM part WHERE thread = ? AND key = ? AND position = 0',
      thread.id,
      key,
    ),
  })
  if (record.provisional) return find(provisionalKey(changes, thread, record, record.provisional))
  const found = find(record.key)
  const { stored } = found
  const isAnotherCall =
    stored?.item_id &&
    record.itemId &&
    stored.item_id !== record.itemId &&
    stored.lanes & changes.lane &&
    !record.resent
  return isAnotherCall ? find(`${record.key}+${record.itemId}`) : found
}

/** By time, so that items which only the wire carries fall in among the rollout's. */
function nextOrder({ sql }: Changes, thread: Thread, at: number | null): number {
  const timed = (at ?? 0) * 1000
  // Items of the future belong to a rollout that is ahead of this exchange, or to a clock that was set back.
  const horizon = thread.hasRolloutText ? timed + 1000 : Number.MAX_SAFE_INTEGER
  const last = sql.get<{ seq: number }>(
    'SELECT seq FROM part WHERE thread = ? AND seq < ? ORDER BY seq DESC LIMIT 1',
    thread.id,
    horizon,
  )
  return Math.max(timed, (last?.seq ?? 0) + 1)
}

function confirmLive(changes: Changes, thread: Thread, record: ItemRecord, key: string, stored: Stored): void {
  if (stored.lanes & LIVE && (stored.response_id || !record.responseId)) return
  changes.sql.run(
    `UPDATE part SET lanes = lanes | ${LIVE}, response_id = coalesce(?, response_id), turn = coalesce(turn, ?)
     WHERE thread = ? AND key = ?`,
    ...[record.responseId, changes.turnRow(thread, record.turnId), thread.id, key],
  )
}

/** Where the lanes word an item differently, the rollout's wording stands. */
function overwrite(changes: Changes, placement: Placement, parts: PackedPart[]): void {
  const { sql } = changes
  const { thread, key, record, seq, turn, lanes, origin, response_id } = placement
  const stored = sql.all<{ kind: string; failed: number | null; text: string | null; body: Buffer | null }>(
    `SELECT p.kind, p.failed, p.text, x.body FROM part p LEFT JOIN packed_text x ON x.id = p.packed
     WHERE p.thread = ? AND p.key = ? ORDER BY p.position`,
    thread,
    key,
  )
  const isSame = ({ kind, failed, text, packed }: PackedPart, position: number) =>
    stored[position]?.kind === kind &&
    (failed === undefined || stored[position].failed === Number(failed)) &&
    (packed ? stored[position].body?.equals(packed) : stored[position].text === text)
  if (stored.length === parts.length && parts.every(isSame)) {
    sql.run(
      `UPDATE part SET seq = ? + position, turn = ?, at = ?, lanes = ?, origin = ?, response_id = ?, cwd = ?, item_id = ?,
         copy_key = ?, tool_name = ?, tool_server = ? WHERE thread = ? AND key = ?`,
      ...[seq, turn, record.at, lanes, origin, response_id, record.cwd, record.itemId, record.copyKey],
      ...[record.toolName, record.toolServer, thread, key],
    )
    return
  }
  changes.flushIndex()
  sql.run('DELETE FROM part WHERE thread = ? AND key = ?', thread, key)
  insert(changes, placement, parts)
}

function insert(changes: Changes, placement: Placement, parts: PackedPart[]): number {
  const { thread, key, record, turn, seq, lanes, origin, response_id } = placement
  parts.forEach((part, position) => {
    const id = changes.sql.insert(
      `INSERT INTO part (thread, key, position, turn, seq, at, lanes, origin, kind, role, failed,
         tool_name, tool_server, call_id, item_id, response_id, cwd, copy_key, packed, text)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      ...[thread, key, position, turn, seq + position, record.resent ? null : record.at, lanes, origin],
      ...[part.kind, record.role, part.failed === undefined ? null : Number(part.failed)],
      ...[record.toolName, record.toolServer, record.callId, record.itemId, response_id, record.cwd, record.copyKey],
      part.packed ? packedRow(changes, part.packed, part.hash) : null,
      part.packed ? null : part.text,
    )
    if (isIndexed(part.kind)) changes.index(indexKey('part', id), part.text ?? '')
  })
  return parts.length
}

export function packedRow({ sql }: Changes, body: Uint8Array, hash: string | undefined): number {
  const shared = hash ? sql.get<{ id: number }>('SELECT id FROM packed_text WHERE hash = ?', hash) : undefined
  return shared?.id ?? sql.insert('INSERT INTO packed_text (hash, body) VALUES (?, ?)', hash, body)
}

/** Provisional keys sort after all others, so that one range holds them. */
const PROVISIONAL = '~'

const DIGITS = 7
/** A reply that was cut short has parts and no usage, and answers nothing. */
const ANSWERED_AFTER = `SELECT 1 FROM part p JOIN response r ON r.response_id = p.response_id AND r.thread = p.thread
  WHERE p.thread = ? AND p.seq > ?`

function provisionalKey({ sql }: Changes, thread: Thread, record: ItemRecord, sighted: Provisional): string {
  const prefix = `${PROVISIONAL}${record.key}.`
  const numbered = (occurrence: number) => prefix + String(occurrence).padStart(DIGITS, '0')
  if (sighted.sighting === 'repeat') return numbered(sighted.occurrence)

  const last = sql.get<{ key: string; seq: number; turn_id: string | null }>(
    `SELECT p.key, p.seq, n.turn_id FROM part p LEFT JOIN turn n ON n.id = p.turn
     WHERE p.thread = ? AND p.key > ? AND p.key < ? ORDER BY p.key DESC LIMIT 1`,
    ...[thread.id, prefix, `${prefix}:`],
  )
  const stored = last ? Number(last.key.slice(prefix.length)) : 0
  if (!last || stored < sighted.occurrence || sighted.sighting === 'new') return numbered(stored + 1)

  const isRetry =
    last.turn_id && record.turnId ? last.turn_id === record.turnId : !sql.has(ANSWERED_AFTER, thread.id, last.seq)
  return isRetry ? last.key : numbered(stored + 1)
}

/** Once a rollout supplies a thread's text, it is the only source of the text that has no ids. */
function dropProvisional(changes: Changes, thread: Thread): void {
  thread.hasRolloutText = 1
  changes.sql.run('UPDATE thread SET has_rollout_text = 1 WHERE id = ?', thread.id)
  const provisional = `part WHERE thread = ? AND key >= '${PROVISIONAL}' AND key < '\x7f'`
  if (!changes.sql.has(`SELECT 1 FROM ${provisional}`, thread.id)) return
  changes.flushIndex()
  changes.sql.run(`DELETE FROM ${provisional}`, thread.id)
}
