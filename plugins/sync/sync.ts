// One sync: read the lake's manifest, plan the changes, ask the user if they have not agreed yet, and publish.

import { randomUUID } from 'node:crypto'
import { type Host, HypError, hostName, increment } from '../../src/plugin.ts'
import { importSources, sessionsToSend } from './lake/imported.ts'
import {
  FORMAT,
  isWriterOf,
  listWriters,
  type Manifest,
  manifestKey,
  newWriter,
  readManifest,
  reconcileWithListing,
  writeManifest,
} from './lake/layout.ts'
import { type Plan, planSync } from './lake/plan.ts'
import { publish, type Sent } from './lake/publish.ts'
import { createPacker, type History } from './lake/tables.ts'
import { countSessions } from './lake/writers.ts'
import type { Settings } from './settings.ts'
import { readState, saveState, stateFile, withSyncLock } from './state.ts'
import { openStorage, withStorage } from './storage/open.ts'
import type { Storage } from './storage/storage.ts'

export interface SyncOptions {
  /** Decides whether to go on. `mustAsk` means that the user has not yet agreed to a sync like this one. */
  approve(preview: Preview, mustAsk: boolean): boolean | Promise<boolean>
  /** List the lake, and send again what is missing from it. */
  verify: boolean
  refresh: boolean
  /** Write as this writer even though another copy of this home has. */
  takeOver?: boolean
  /** Write to a lake that was there and is now empty. */
  refill?: boolean
  /** Import all that is not imported yet, as before a first sync. */
  isJoining?: boolean
  stop?: AbortSignal
}

/** What a sync is about to do. `hyp sync --json` prints it. */
export interface Preview {
  to: string
  text: boolean
  /** Whether text that was sent earlier is to be removed. */
  removes_text: boolean
  /** The number of rows in the files that are to be written, by table. */
  rows: Record<string, number>
  repos: { repo: string | null; sessions: number }[]
  removed_sessions: number
  /** Those of the removed sessions that the store has never heard of. The lake may have their only copy. */
  lost_sessions: number
  withheld: { sessions: number; responses: number; imported_sessions: number }
  /** Before a first sync: writers with this host's name and person. One may be this machine, if it lost its `sync.json`. */
  writers_of_host: string[]
}

interface Outcome {
  preview: Preview
  /** Null if the sync was not approved. */
  sent: Sent | null
}

const failure = (code: string, message: string) => Object.assign(new HypError(message), { code })

export function sync(host: Host, settings: Settings, options: SyncOptions): Promise<Outcome> {
  return withSyncLock(host.home, () =>
    withStorage(openStorage(host, settings, options.stop), async (storage) => {
      const { SharedHistory, backfillInUse } = await host.sharing()
      const agreed = readState(host.home)?.lakes[storage.address]
      // What the user agrees to has to be the whole history, or the rest would follow without a preview.
      if (options.refresh && (!agreed || options.isJoining)) await backfillInUse(host)
      const history = await SharedHistory.open(host, { text: settings.text, refresh: options.refresh })
      return syncHistory(host, history, storage, settings, options).finally(() => history.close())
    }),
  )
}

async function syncHistory(
  host: Host,
  history: History,
  storage: Storage,
  settings: Settings,
  options: SyncOptions,
): Promise<Outcome> {
  const sharing = await host.sharing()
  const { text, person } = settings
  const machine = hostName(host.config)
  const state = readState(host.home) ?? { writer: newWriter(machine), lakes: {} }
  const { writer } = state
  const agreed = state.lakes[storage.address]

  const stored = await readManifest(storage, manifestKey(writer))
  if (stored?.run && agreed && !agreed.runs.includes(stored.run) && !options.takeOver)
    throw copiedHome(host.home, writer)
  const recorded = stored?.partitions ?? {}
  const partitions =
    stored && !options.verify ? recorded : await reconcileWithListing(recorded, storage, writer, sharing.TABLE_NAMES)

  const shareable = history.sessions()
  const sources = importSources(history, writer, partitions)
  const wanted = await sessionsToSend(shareable, sources, storage, { writer, host: machine, text })
  const packer = createPacker(sharing, history, { writer, person }, new Set(sources.keys()))
  const plan = planSync(wanted, partitions, packer.fileFormat)
  const others = stored ? [] : (await listWriters(storage)).filter((each) => each !== writer)
  const wasWritten = agreed && !agreed.unwritten
  if (wasWritten && !stored && !others.length && !Object.keys(partitions).length && !options.refill)
    throw emptyLake(storage)
  const preview = {
    to: storage.address,
    text,
    removes_text: Boolean(stored?.text) && !text,
    ...describe(history, plan, shareable.length - wanted.length),
    writers_of_host: await possibleFormerNames(storage, others, machine, person),
  }
  const mustAsk = !agreed || (text && !agreed.text) || preview.lost_sessions > 0
  if (!(await options.approve(preview, mustAsk))) return { preview, sent: null }

  const hasWork = !stored || stored.text !== text || plan.withdrawals.length + plan.uploads.length > 0
  const run = hasWork ? randomUUID() : stored.run
  const remember = (more = {}) => {
    state.lakes[storage.address] = { text, runs: [...new Set([stored?.run ?? run, run])], ...more }
    saveState(host.home, state)
  }
  const manifest: Manifest = { format: FORMAT, host: machine, person, text, run, partitions }
  if (!stored && !wasWritten) {
    remember({ unwritten: true })
    await writeManifest(storage, writer, manifest)
  }
  remember()
  if (!hasWork) return { preview, sent: { files: 0, bytes: 0, deleted: 0 } }
  return { preview, sent: await publish(plan, { storage, writer, manifest, packer }, options.stop) }
}

function describe(
  history: History,
  plan: Plan,
  importedSessions: number,
): Omit<Preview, 'to' | 'text' | 'removes_text' | 'writers_of_host'> {
  const ids = [...plan.withdrawals, ...plan.uploads].flatMap((rewrite) => rewrite.sessions.map(({ id }) => id))
  const sessions = history.sessions(ids)
  const repos = new Map<string | null, number>()
  for (const { repo } of sessions) increment(repos, repo)
  return {
    rows: Object.fromEntries(history.tables.map((table) => [table.name, history.countRows(table, sessions)])),
    repos: [...repos].map(([repo, sessions]) => ({ repo, sessions })).sort((a, b) => b.sessions - a.sessions),
    removed_sessions: plan.removed.length,
    lost_sessions: plan.removed.filter((id) => !history.knows(id)).length,
    withheld: { ...history.withheld(), imported_sessions: importedSessions },
  }
}

async function possibleFormerNames(storage: Storage, writers: string[], host: string, person?: string) {
  const found: string[] = []
  for (const writer of writers.filter((each) => isWriterOf(host, each))) {
    // This is only a hint, so a teammate's manifest that cannot be read does not stop the sync.
    const manifest = await readManifest(storage, manifestKey(writer)).catch(() => null)
    if (manifest && (manifest.person ?? person) === person && countSessions(manifest.partitions)) found.push(writer)
  }
  return found
}

const copiedHome = (home: string, writer: string) =>
  failure(
    'WriterInUse',
    `another copy of ${home} has synced as '${writer}'. If both are in use, delete ${stateFile(home)} here, and this ` +
      "one gets a name of its own. If this one replaces the other, run 'hyp sync --take-over'.",
  )

const emptyLake = ({ address }: Storage) =>
  failure(
    'LakeIsEmpty',
    `${address} held this machine's files and is now empty, so nothing was written. If it is a share, mount it. ` +
      "If it was emptied on purpose, run 'hyp sync --refill'.",
  )
