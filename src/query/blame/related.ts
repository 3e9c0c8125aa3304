// Finds the other files that a file's lines may have been moved from. The matching decides whether they were.
import type { Database } from '../../base/index.ts'
import { linesWith } from '../../records/index.ts'
import { diffText } from '../../store/expressions.ts'
import { idOfKey } from '../../store/index-keys.ts'
import { searchable } from '../../store/searchable.ts'
import { type StoredEdit, storedEdits } from './edits.ts'
import { addedBy, type Change, isDistinctive, keyOf } from './lines.ts'

/** One line is looked up for each stretch of this many, up to a limit. */
const STRETCH = 8
const LOOKUPS = 300
const LONGEST_LOOKUP = 300
/** A line that more edits than this have added is an idiom, and says nothing of where it came from. */
const COMMON = 8

const IN_IDS = 'IN (SELECT value FROM json_each(@ids))'

/** `own` are the edits of the file itself. */
export function relatedEdits(db: Database, texts: string[], own: (StoredEdit & Change)[]): StoredEdit[] {
  const lines = texts.map((text) => ({ text, key: keyOf(text) })).filter(isDistinctive)
  const written = new Set(own.flatMap((edit) => addedBy(edit).map(({ key }) => key)))
  const unexplained = lines.filter(({ key }) => !written.has(key)).map(({ text }) => text)
  const ids = [...thatAdded(db, unexplained), ...thatRemoved(db, new Set(lines.map(({ text }) => text.trim())), own)]
  return storedEdits(db, `f.id ${IN_IDS}`, { ids: JSON.stringify(ids) })
}

/** A person may have moved lines here that an edit wrote elsewhere. */
function thatAdded(db: Database, texts: string[]): number[] {
  const sql = `SELECT ${idOfKey('rowid')} FROM search_index(?) WHERE rowid < 0 LIMIT ${COMMON + 1}`
  const find = db.prepare<[string], number>(sql).pluck()
  const stretch = Math.max(Math.min(STRETCH, Math.ceil(texts.length / 50)), Math.ceil(texts.length / LOOKUPS))
  const ids: number[] = []
  for (let start = 0; start < texts.length; start += stretch) {
    const longest = texts.slice(start, start + stretch).reduce((a, b) => (b.length > a.length ? b : a))
    const words = searchable(longest.slice(0, LONGEST_LOOKUP)).replace(/["\0]/g, ' ')
    const found = find.all(`"${words}"${longest.length > LONGEST_LOOKUP ? '*' : ''}`)
    if (found.length <= COMMON) ids.push(...found)
  }
  return ids
}

/** A turn that added lines here may have taken them out of another file. */
function thatRemoved(db: Database, texts: Set<string>, own: StoredEdit[]): number[] {
  const sql = `SELECT id, ${diffText('f')} AS diff FROM file_change f WHERE applied AND lines_removed AND id NOT ${IN_IDS}
    AND (thread, turn) IN (SELECT thread, turn FROM file_change WHERE id ${IN_IDS})`
  const values = { ids: JSON.stringify(own.map(({ id }) => id)) }
  const ids: number[] = []
  for (const { id, diff } of db.prepare<[object], { id: number; diff: string }>(sql).iterate(values))
    if (linesWith('-', diff).some((text) => texts.has(text.trim()))) ids.push(id)
  return ids
}
