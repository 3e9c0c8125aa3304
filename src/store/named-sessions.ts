// A caller may name its session, and callers on two machines may choose the same name. Such an id therefore gains a suffix
// when it leaves its store, and loses it again when it comes back.
import { hash } from 'node:crypto'
import { isUuid } from '../base/index.ts'
import { LIVE } from './changes.ts'

const SUFFIX = /@[0-9a-f]{8}$/
/** The session of a client's day, which ends in a hash of the machine. */
const OF_DAY = /-\d{4}-\d\d-\d\d-[0-9a-f]{8}$/
/** The columns whose values start with the id of the session, if it has only one thread. */
const ID_COLUMNS = new Set(['session_id', 'thread_id', 'message_id', 'part_id'])

/** Whether the session `s` is the work of a client that no plugin knows, on `:host`. Such clients have no turns or files. */
export const IS_OF_CALLER = `(s.imported_from IS NULL OR s.host = :host) AND EXISTS (SELECT 1 FROM thread t
  WHERE t.thread_id = s.session_id AND t.lanes = ${LIVE} AND NOT t.has_rollout_text AND t.lineage_source IS NULL
    AND NOT EXISTS (SELECT 1 FROM turn WHERE thread = t.id))`

/** Many machines have the same host name, so the suffix comes from the store's random salt. */
export const suffixOf = (salt: string): string => `@${hash('sha256', `sessions\n${salt}`).slice(0, 8)}`

export const sharedIdOf = (id: string, suffix: string): string =>
  SUFFIX.test(id) || isUuid(id) || OF_DAY.test(id) ? id : id + suffix

/** A cell of a session's row, as it is when the session's id changes. */
export const withId = <Cell>(column: string, cell: Cell, from: string, to: string): Cell | string =>
  ID_COLUMNS.has(column) && typeof cell === 'string' && cell.startsWith(from) ? to + cell.slice(from.length) : cell

/** Takes this store's own suffix off a shared row. */
export function withLocalId(row: Record<string, unknown>, suffix: string): Record<string, unknown> {
  const id = row.session_id
  if (typeof id !== 'string' || !id.endsWith(suffix)) return row
  const name = id.slice(0, -suffix.length)
  return Object.fromEntries(Object.entries(row).map(([column, cell]) => [column, withId(column, cell, id, name)]))
}
