// Which paths are names of one file.
import { increment, listIn } from '../../base/index.ts'
import { addedBy, type Change, isDistinctive } from './lines.ts'

const LEAST_SHARED_LINES = 3

/** Returns a function that gives all the names of a file the same one. `isGone` says that no file has a path now. */
export function fileNamer(edits: Change[], committed: Change[], isGone: (path: string) => boolean) {
  const renamed = new Map<string, string>()
  const fileOf = (path: string): string => {
    let name = path
    while (renamed.has(name)) name = renamed.get(name) as string
    return name
  }
  const join = (from: string, to: string) => {
    if (fileOf(from) !== fileOf(to)) renamed.set(fileOf(from), fileOf(to))
  }
  for (const { movedFrom, path } of [...edits, ...committed]) if (movedFrom) join(movedFrom, path)

  // git never sees a rename that comes before the file's first commit, so it is told by content, as git would.
  const known = new Set(committed.map(({ path }) => fileOf(path)))
  const lost = edits.filter(({ isNew, path }) => isNew && !known.has(fileOf(path)) && isGone(path))
  const created = lost.length ? committed.filter(({ isNew }) => isNew) : []
  const holders = new Map<string, Change[]>()
  for (const change of created) for (const key of distinctiveKeys(change)) listIn(holders, key).push(change)
  for (const edit of lost) {
    const keys = distinctiveKeys(edit)
    const shared = new Map<Change, number>()
    for (const change of keys.flatMap((key) => holders.get(key) ?? [])) increment(shared, change)
    const [change, count = 0] = [...shared].sort((a, b) => b[1] - a[1])[0] ?? []
    if (change && count >= Math.max(LEAST_SHARED_LINES, keys.length / 2)) join(edit.path, change.path)
  }
  return fileOf
}

function distinctiveKeys(change: Change): string[] {
  const lines = addedBy(change).filter(isDistinctive)
  return [...new Set(lines.map(({ key }) => key))]
}
