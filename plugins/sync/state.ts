// `sync.json`: who this home is in a lake, and what its user has agreed to send where.
import fs from 'node:fs'
import path from 'node:path'
import * as z from 'zod/mini'
import { codeOf, HypError, manualPage, parseObject, withLock, writeFileAtomically } from '../../src/plugin.ts'

export const isWriterName = (name: string): boolean => /^[a-z0-9][a-z0-9-]*$/.test(name)

const lake = z.object({
  /** Whether the user agreed to send text to this lake. */
  text: z.boolean(),
  /** The ids of our syncs that may have written the manifest last. Any other id there comes from a copy of this home. */
  runs: z.array(z.string()),
  /** Set until a manifest of ours has arrived there. After that, an empty lake is a fault. */
  unwritten: z.optional(z.boolean()),
})

const schema = z.object({
  writer: z.string().check(z.refine(isWriterName)),
  /** Keyed by `Storage.address`. */
  lakes: z.record(z.string(), lake),
})

type State = z.output<typeof schema>

export const stateFile = (home: string): string => path.join(home, 'sync.json')

/** Null until the user has agreed to a first sync. */
export function readState(home: string): State | null {
  let text: string
  try {
    text = fs.readFileSync(stateFile(home), 'utf8')
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return null
    throw error
  }
  const { data } = schema.safeParse(parseObject(text))
  if (data) return data
  throw new HypError(`${stateFile(home)} is damaged. Restore it, or see ${manualPage('team.md', 'Clean up')}.`)
}

export function saveState(home: string, state: State): void {
  writeFileAtomically(stateFile(home), `${JSON.stringify(state, null, 2)}\n`)
}

/** One process at a time may change `sync.json`, and this writer's files in a lake. */
export const withSyncLock = <Result>(home: string, work: () => Promise<Result>): Promise<Result> =>
  withLock(path.join(home, 'sync.lock'), { job: 'sync', code: 'SyncRunning' }, work)
