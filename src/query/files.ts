// Which sessions changed a file.
import { posix } from 'node:path'
import { type Database, foldCase, isInside, isWindowsPath } from '../base/index.ts'
import { isoTime, placed } from '../store/expressions.ts'
import { parameters, rowConditions } from './conditions.ts'
import type { Filter } from './filter.ts'

/** One file in one session, with its latest change. That is `move` for a path that the file was moved away from. */
export interface FileRow {
  path: string
  change: string
  changes: number
  created_at: string | null
  session_id: string
  title: string | null
  repo: string | null
}

const tidy = (path: string) => posix.normalize(path.replaceAll('\\', '/')).replace(/(?<=.)\/$/, '')
const isAbsolute = (path: string) => /^([a-z]:)?[\\/]/i.test(path)

/**
 * Newest first. `path` may be a folder. A relative one is looked for from `cwd`, and also as the end of any path,
 * which finds the file in other worktrees. `edits` narrows it to those row ids, whatever name the file had then.
 */
export function fileChanges(db: Database, filter: Filter, path: string, cwd: string, edits?: number[]): FileRow[] {
  const full = (file: string, folder: string | null) => tidy(isAbsolute(file) || !folder ? file : `${folder}/${file}`)
  const wanted = full(path, cwd)
  const ending = isAbsolute(path) ? null : `/${tidy(path)}`
  // Tidying a path only removes segments, so SQLite can skip the rows that lack the file's name.
  const ignoresCase = isWindowsPath(wanted)
  const hasName = (column: string) =>
    ignoresCase ? `instr(lower(${column}), lower(@name))` : `instr(${column}, @name)`
  const endsSo = (file: string) => ending && foldCase(`/${file}`, ignoresCase).endsWith(foldCase(ending, ignoresCase))
  const mayMatch = edits
    ? `f.id IN (${[...new Set(edits)]})`
    : ['f.path', 'f.moved_from', 'coalesce(n.cwd, t.cwd)'].map(hasName).join(' OR ')
  const sql = `SELECT f.path, f.moved_from, f.change, 0 AS changes, ${isoTime('f.at')} AS created_at, s.session_id, s.title, s.repo,
      coalesce(n.cwd, t.cwd) AS folder
    FROM file_change f ${placed('f')} WHERE f.applied AND (${mayMatch}) AND ${rowConditions(filter, 'f')} ORDER BY f.at DESC`
  const values = { ...parameters(db, filter), name: posix.basename(wanted) }
  const changes = db.prepare<[unknown], FileRow & Record<'folder' | 'moved_from', string | null>>(sql).iterate(values)
  const rows = new Map<string, FileRow>()
  for (const { folder, moved_from, ...made } of changes) {
    for (const change of moved_from && !edits ? [made, { ...made, path: moved_from, change: 'move' }] : [made]) {
      const file = full(change.path, folder)
      if (!edits && !isInside(file, wanted) && !endsSo(file)) continue
      const key = `${change.session_id}\0${file}`
      const row = rows.get(key) ?? { ...change, path: file }
      row.changes++
      rows.set(key, row)
    }
  }
  return [...rows.values()]
}
