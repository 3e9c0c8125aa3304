// Finds the stretches in which a commit and a recorded edit have the same lines, and ranks them.
import { increment } from '../../base/index.ts'
import { equalNeighbours, hasWords, type Line } from './lines.ts'

export type Pair = [committed: Line, edited: Line]

export interface Run {
  pairs: Pair[]
  /** On neither side does it end at lines that differ. */
  isWhole: boolean
  /** The number of its lines that have words. */
  weight: number
}

/** Runs start from at most this many equal lines on each side, so that repeated lines take linear time. */
const STARTS = 20

/** `equalTo` gives the edited lines that a committed line may come from, the oldest first. */
export function findRuns(committed: Line[], equalTo: (line: Line) => Line[]): Run[] {
  const runs: Run[] = []
  const starts = new Map<string, number>()
  const paired = new Map<Line, Set<Line>>()
  for (const line of committed.filter(hasWords)) {
    const count = increment(starts, line.key) - 1
    if (count >= STARTS) continue
    const equal = equalTo(line)
    // The nth of many equal lines most likely comes from the nth.
    for (const other of new Set([...equal.slice(count, count + 1), ...equal.slice(-STARTS)])) {
      if (paired.get(line)?.has(other)) continue
      const run = runThrough(line, other)
      for (const [a, b] of run.pairs) paired.set(a, (paired.get(a) ?? new Set<Line>()).add(b))
      runs.push(run)
    }
  }
  return runs
}

function runThrough(...pair: Pair): Run {
  const pairs = [...[...equalNeighbours(...pair, -1)].reverse(), pair, ...equalNeighbours(...pair, 1)]
  const startsAtEdge = pairs[0]?.some(({ index }) => index === 0)
  const endsAtEdge = pairs.at(-1)?.some(({ index, side }) => index === side.length - 1)
  const weight = pairs.filter(([line]) => hasWords(line)).length
  return { pairs, isWhole: Boolean(startsAtEdge && endsAtEdge), weight }
}
