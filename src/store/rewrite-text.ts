// Redacts what is already stored, for `hyp purge --match`. Null in place of a session stands for the rows that have none.

import { redactJson } from '../policy/redact-json.ts'
import type { Redact } from '../policy/redaction.ts'
import { addedText, type PartKind, redactDiff } from '../records/index.ts'
import type { Changes } from './changes.ts'
import { isRedacted, storedColumnsOf, TABLE_NAMES } from './columns.ts'
import { recordErasure } from './erase.ts'
import { diffText, partText } from './expressions.ts'
import { indexKey } from './index-keys.ts'
import { PolicyTables } from './policy-tables.ts'
import { requestScrub } from './scrub.ts'
import type { Sql } from './sql.ts'
import { TABLES } from './tables.ts'
import { compress, isIndexed, pack, packDiff } from './text.ts'
import { unpack } from './unpack.ts'
import { packedRow } from './write-items.ts'

const OF_THREADS =
  '(thread IN (SELECT id FROM thread WHERE session = :session) OR (:session IS NULL AND thread IS NULL))'
const OWN_ROWS: Record<string, string> = { session: 'id = :session', thread: 'session = :session' }

/** Private columns that repeat a label of the registry. */
const COPIES: Record<string, string[]> = { thread: ['lineage_source'], rate_limit: ['key'] }

/** Every stored column that is redacted, but for those that the search index covers. */
const PLAIN_COLUMNS = TABLE_NAMES.filter((name) => TABLES[name].records ?? name === 'sessions').flatMap((name) => {
  const table = TABLES[name].from.split(' ')[0] as string
  const columns = storedColumnsOf(name, isRedacted).filter((column) => !['text', 'command', 'diff'].includes(column))
  return [...columns, ...(COPIES[table] ?? [])].map((column) => ({
    table,
    column,
    rows: OWN_ROWS[table] ?? OF_THREADS,
  }))
})

type Edit = (changes: Changes) => void

/** Yields one edit for each stored value that `redact` changes. */
function* editsOf(sql: Sql, session: number | null, redact: Redact): Generator<Edit> {
  function* changed<Row extends { value: string | null }>(select: string, rewrite = redact) {
    for (const row of sql.db.prepare<object, Row>(select).iterate({ session })) {
      const text = row.value && rewrite(row.value)
      if (text && text !== row.value) yield { ...row, text }
    }
  }
  // Diffs go first, since two paths that become equal leave one row.
  const diffs = `SELECT id, applied, ${diffText('file_change')} AS value FROM file_change WHERE ${OF_THREADS}`
  for (const row of changed<StoredDiff>(diffs, (diff) => redactDiff(diff, redact)))
    yield (changes) => rewriteDiff(changes, row)
  for (const { table, column, rows } of PLAIN_COLUMNS) {
    const update = `UPDATE OR REPLACE ${table} SET ${column} = :text WHERE ${rows} AND ${column} = :value`
    for (const row of changed(`SELECT DISTINCT ${column} AS value FROM ${table} WHERE ${rows}`))
      yield () => sql.run(update, { ...row, session })
  }
  for (const row of changed<StoredPart>(
    `SELECT id, kind, packed, ${partText('part')} AS value FROM part WHERE ${OF_THREADS}`,
  ))
    yield (changes) => rewritePart(changes, row)
  for (const row of changed<Stored>(`SELECT id, command AS value FROM command WHERE ${OF_THREADS}`)) {
    yield (changes) => {
      sql.run('UPDATE command SET command = :text WHERE id = :id', row)
      reindex(changes, indexKey('command', row.id), row)
    }
  }
  const raw = `SELECT id, body FROM exchange JOIN raw_exchange ON exchange = id WHERE ${OF_THREADS}`
  for (const { id, body } of sql.db.prepare<object, { id: number; body: Buffer }>(raw).iterate({ session })) {
    const json = unpack(body)
    const redacted = redactJson(JSON.parse(json), redact)
    if (redacted === json) continue
    const packed = compress(Buffer.from(redacted))
    yield () => sql.run('UPDATE raw_exchange SET body = ?, size = ? WHERE exchange = ?', packed, packed.length, id)
  }
  if (session === null) return
  // These hold folders, and are not needed as text.
  const policy = new PolicyTables(sql)
  const holdsIt = ({ path }: { path: string }) => redact(path) !== path
  if (policy.factsOf(session).visits.some(holdsIt)) yield () => policy.hashVisits(session, holdsIt)
  for (const _ of changed(`SELECT resume AS value FROM file_cursor WHERE ${OF_THREADS}`))
    yield (changes) => recordErasure(changes, session)
}

export function isChangedBy(sql: Sql, session: number | null, redact: Redact): boolean {
  for (const _ of editsOf(sql, session, redact)) return true
  return false
}

export function rewriteText(changes: Changes, session: number | null, redact: Redact): void {
  // SQLite takes no write on a connection that is in the middle of a read.
  for (const edit of [...editsOf(changes.sql, session, redact)]) edit(changes)
  if (session === null) requestScrub(changes.sql)
  else recordErasure(changes, session)
}

type Stored = { id: number; value: string }
type StoredPart = Stored & { kind: PartKind; packed: number | null }
type StoredDiff = Stored & { applied: number }

function rewriteDiff(changes: Changes, { id, applied, value, text }: StoredDiff & { text: string }): void {
  changes.sql.run('UPDATE file_change SET diff = ? WHERE id = ?', packDiff(text), id)
  if (applied) reindex(changes, indexKey('file_change', id), { id, value: addedText(value), text: addedText(text) })
  changes.flushIndex()
}

function rewritePart(changes: Changes, row: StoredPart & { text: string }): void {
  const { sql } = changes
  const { text, packed, hash } = pack(row)
  const update = 'UPDATE part SET packed = ?, text = ? WHERE id = ?'
  sql.run(update, packed ? packedRow(changes, packed, hash) : null, packed ? null : text, row.id)
  const isShared = `EXISTS (SELECT 1 FROM part WHERE kind = 'context' AND packed = :packed)`
  sql.run(`DELETE FROM packed_text WHERE id = :packed AND NOT ${isShared}`, row)
  if (isIndexed(row.kind)) reindex(changes, indexKey('part', row.id), row)
}

function reindex(changes: Changes, rowid: number, { value, text }: Stored & { text: string }): void {
  changes.unindex(rowid, value)
  changes.index(rowid, text)
}
