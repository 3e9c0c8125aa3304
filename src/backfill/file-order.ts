// The order in which a source reads its files. Recent work comes first, because the user looks for it first.
// Ancestors come before descendants, because a thread's policy and copied history depend on its ancestors.
import { listIn } from '../base/index.ts'
import type { Batch } from '../records/index.ts'

export interface ThreadFile {
  path: string
  threadId: string
  /** The threads that this one descends from, such as its parent. They need not have a file, and may form a cycle. */
  ancestorIds: string[]
  startedAt: number
  /** No line of it is from after this time. */
  activeUntil?: number
}

const newestOf = (family: ThreadFile[]) =>
  family.reduce((time, file) => Math.max(time, file.startedAt, file.activeUntil ?? 0), 0)

/** Groups the files of related threads into families: the one last active first, and in each the ancestors first. */
export function orderByFamily<File extends ThreadFile>(files: File[]): File[][] {
  return familiesOf(files)
    .map((family) => ({ family, newest: newestOf(family) }))
    .sort((a, b) => b.newest - a.newest)
    .map(({ family }) => ancestorsFirst(family))
}

/** Reads each family in that order, and says on each batch how recent the rest can be. */
export function* readByFamily<File extends Required<ThreadFile>>(
  files: File[],
  read: (family: File[]) => Iterable<Batch>,
): Generator<Batch> {
  for (const family of orderByFamily(files)) {
    const nothingAfter = newestOf(family)
    for (const batch of read(family)) yield { ...batch, nothingAfter }
  }
}

/** Finds the connected threads by union-find. */
function familiesOf<File extends ThreadFile>(files: File[]): File[][] {
  const links = new Map<string, string>()
  const rootOf = (threadId: string) => {
    let id = threadId
    for (let next = links.get(id); next !== undefined; next = links.get(id)) {
      links.set(id, links.get(next) ?? next)
      id = next
    }
    return id
  }
  for (const { threadId, ancestorIds } of files) {
    for (const id of ancestorIds) if (rootOf(threadId) !== rootOf(id)) links.set(rootOf(threadId), rootOf(id))
  }
  const families = new Map<string, File[]>()
  for (const file of files) listIn(families, rootOf(file.threadId)).push(file)
  return [...families.values()]
}

/** Sorts by depth, then by age. The search keeps its own stack, because a long chain would overflow the call stack. */
function ancestorsFirst<File extends ThreadFile>(family: File[]): File[] {
  const ancestors = new Map(family.map((file) => [file.threadId, file.ancestorIds]))
  const depths = new Map<string, number>()
  const depthOf = (id: string) => depths.get(id) ?? 0
  const isUnvisited = (id: string) => ancestors.has(id) && !depths.has(id)
  const byAge = family.toSorted((a, b) => a.startedAt - b.startedAt || (a.path < b.path ? -1 : 1))
  for (const { threadId } of byAge) {
    const stack = isUnvisited(threadId) ? [threadId] : []
    for (let id = stack.pop(); id !== undefined; id = stack.pop()) {
      // A thread has depth 0 while its ancestors are visited, so that a cycle ends there.
      depths.set(id, 0)
      const ancestorIds = ancestors.get(id) ?? []
      const next = ancestorIds.find(isUnvisited)
      if (next === undefined) depths.set(id, 1 + Math.max(0, ...ancestorIds.map(depthOf)))
      else stack.push(id, next)
    }
  }
  return byAge.sort((a, b) => depthOf(a.threadId) - depthOf(b.threadId))
}
