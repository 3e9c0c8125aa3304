// Keeps other machines' sessions out of this writer's files, where their own purges and markers would not reach them.
import type { Storage } from '../storage/storage.ts'
import { isWriterOf, listWriters, manifestKey, type Partitions, readManifest } from './layout.ts'
import type { History, SharedSession } from './tables.ts'

interface LocalWriter {
  writer: string
  host: string
  text: boolean
}

/**
 * A session from another writer's files is never sent. One from an export is left to its host, if that syncs to this
 * lake. One that was recorded here under another host's name is sent while that host sends it too, and never with text
 * that it holds back. `sources` is what `importSources` returns.
 */
export async function sessionsToSend(
  sessions: SharedSession[],
  sources: Map<string, string>,
  storage: Storage,
  local: LocalWriter,
): Promise<SharedSession[]> {
  // The writer's name keeps the old host name, which identifies this machine's sessions after a rename.
  const isOwnName = (host: string) => host === local.host || isWriterOf(host, local.writer)
  const foreign = sessions.filter(({ id, host }) => sources.has(id) || !isOwnName(host))
  if (!foreign.length) return sessions

  const others = (await listWriters(storage)).filter((writer) => writer !== local.writer)
  const withheld = new Set<string>()
  for (const host of new Set(foreign.map((session) => session.host))) {
    const writers = others.filter((writer) => isWriterOf(host, writer))
    const ofHost = foreign.filter((session) => session.host === host)
    const sent = ofHost.every(({ id }) => sources.has(id)) ? null : await sentBy(host, writers, storage, local)
    for (const { id } of ofHost) {
      const source = sources.get(id)
      const isWithheld = source === undefined ? sent && !sent.has(id) : source !== '' || writers.length > 0
      if (isWithheld) withheld.add(id)
    }
  }
  return sessions.filter(({ id }) => !withheld.has(id))
}

/** The sessions that are another machine's work, each with the writer that it came from, or '' for an export. */
export function importSources(history: History, writer: string, partitions: Partitions): Map<string, string> {
  const held = new Set(Object.values(partitions).flatMap(({ sessions }) => sessions))
  // Sessions that were imported from the lake to restore a lost store are still this writer's own. If two writers sent
  // one, the import may name the other as its source, so a session in our manifest counts too.
  const isRecovered = (id: string, source: string) => source === writer || (source !== '' && held.has(id))
  return new Map(history.onlyImported().filter(([id, source]) => !isRecovered(id, source)))
}

/** The ids of the sessions that `host` has sent, or null if it does not sync to this lake. */
async function sentBy(
  host: string,
  writers: string[],
  storage: Storage,
  local: LocalWriter,
): Promise<Set<string> | null> {
  const read = await Promise.all(writers.map((writer) => readManifest(storage, manifestKey(writer))))
  const manifests = read.flatMap((manifest) => (manifest?.host === host ? [manifest] : []))
  if (!manifests.length) return null
  const partitions = manifests.filter(({ text }) => text || !local.text).flatMap((own) => Object.values(own.partitions))
  return new Set(partitions.flatMap((partition) => partition.sessions))
}
