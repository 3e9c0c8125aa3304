// Says whose each transcript under one Claude Code home is, and finds a session's files.
import fs from 'node:fs'
import path from 'node:path'
import { LRUCache } from 'lru-cache'
import { asText, cachedByFile, getOrCompute, isFile, isUuid, listIn, orNull, parseObject } from '../../../src/plugin.ts'
import { agentThreadId } from '../ids.ts'
import { entriesOf, filesUnder, isAgentFile, isCallLog, isTranscript, projectsFolder } from '../layout.ts'
import { conversationIn, type Entry, uuidsIn } from './entries.ts'
import { isWarmUp } from './user-lines.ts'

/** What a file's name and the first line of its conversation say. A transcript has no header. */
export interface Transcript {
  path: string
  role: 'session' | 'agent' | 'calls'
  sessionId: string
  threadId: string
  parentThreadId: string | null
  agentName: string | null
  firstUuid: string | null
  startedAt: number
  /** It begins where a conversation was compacted, so it is a copy of a part of another file. */
  opensAtBoundary: boolean
}

/** The transcripts in one folder: subagents by their session's id, or sessions by the uuid of their first line. */
type Listing = Map<string | null, Transcript[]>

const EXTENSION = /\.jsonl(\.zst)?$/i

export class Catalog {
  readonly #root: string
  /** With `max`, every report would allocate room for all of them. */
  readonly #transcripts = new LRUCache<string, Transcript>({ maxSize: 50_000, sizeCalculation: () => 1 })
  readonly #uuidsIn = cachedByFile<Set<string>>(
    uuidsIn,
    new LRUCache({ maxSize: 500_000, sizeCalculation: ({ value }) => value.size + 1 }),
  )
  readonly #listings = new Map<string, Listing>()

  constructor(root: string) {
    this.#root = root
  }

  /** A folder is listed only once, or many sessions in it would take quadratic time. Call this before each new reading. */
  forgetFolders(): void {
    this.#listings.clear()
  }

  /** Null while the file holds no conversation. It throws if the file cannot be read. */
  open(file: string): Transcript | null {
    const transcript = readStart(file)
    this.#transcripts.set(file, transcript ?? undefined)
    return transcript
  }

  /** The session's own file, in whichever project folder `/cd` has left it. */
  find(sessionId: string): Transcript[] {
    // An id can come from the network, and must not lead out of the folder.
    if (!/^[\w-]{1,200}$/.test(sessionId)) return []
    const top = projectsFolder(this.#root)
    const folders = [top, ...entriesOf(top).flatMap((entry) => (entry.isFile() ? [] : path.join(top, entry.name)))]
    const files = folders.map((folder) => path.join(folder, `${sessionId}.jsonl`))
    return this.#known(files.filter((file) => fs.existsSync(file)))
  }

  /** Version 2.0 keeps subagents beside the session, and later versions in a folder of its own. */
  agentsOf({ path: file, sessionId }: Transcript): Transcript[] {
    const below = filesUnder(path.join(path.dirname(file), sessionId))
    const own = this.#known(below.filter((each) => isAgentFile(each) && isTranscript(each)))
    const beside = this.#listBeside(file, 'agents').get(sessionId) ?? []
    return [...own.filter((agent) => agent.sessionId === sessionId), ...beside]
  }

  /** The other sessions in a file's folder: those that begin with the line `firstUuid`, or else all. */
  sessionsBeside({ path: file, sessionId }: Transcript, firstUuid?: string): Transcript[] {
    const sessions = this.#listBeside(file, 'sessions')
    const found = firstUuid ? (sessions.get(firstUuid) ?? []) : [...sessions.values()].flat()
    return found.filter((other) => other.sessionId !== sessionId)
  }

  uuidsOf({ path: file }: Transcript): Set<string> {
    return orNull(() => this.#uuidsIn(file)) ?? new Set()
  }

  #listBeside(file: string, wanted: 'agents' | 'sessions'): Listing {
    const folder = path.dirname(file)
    return getOrCompute(this.#listings, `${wanted} ${folder}`, () => this.#list(folder, wanted))
  }

  #list(folder: string, wanted: 'agents' | 'sessions'): Listing {
    const files = entriesOf(folder).map(({ name }) => path.join(folder, name))
    const isWanted = (each: string) => isTranscript(each) && isAgentFile(each) === (wanted === 'agents')
    const listing: Listing = new Map()
    for (const each of this.#known(files.filter(isWanted)))
      listIn(listing, wanted === 'agents' ? each.sessionId : each.firstUuid).push(each)
    return listing
  }

  /** A file that cannot be read is left out here, and reported when it is imported itself. */
  #known(files: string[]): Transcript[] {
    return files.flatMap((file) => this.#transcripts.get(file) ?? orNull(() => this.open(file)) ?? [])
  }
}

/** A warm-up starts before a resumed session has got its id back, so only its answer says whose it is. */
function firstLine(file: string, role: Transcript['role']): Entry | undefined {
  for (const entry of conversationIn(file, ['"type"'])) if (role !== 'agent' || !isWarmUp(entry)) return entry
  return undefined
}

function readStart(file: string): Transcript | null {
  const role = isCallLog(file) ? 'calls' : isAgentFile(file) ? 'agent' : 'session'
  const first = firstLine(file, role)
  if (!first) return null
  const name = path.basename(file).replace(EXTENSION, '')
  // A copied line can still have the id of its source, so the name of a session's file counts first.
  const owner = /([^\\/]+)[\\/]subagents[\\/]/.exec(file)?.[1]
  const sessionId = role === 'session' && isUuid(name) ? name : (first.sessionId ?? owner ?? name)
  const meta = role === 'agent' ? readMeta(file.replace(EXTENSION, '.meta.json')) : {}
  const threadOf = (agentId: string | null) => (agentId ? agentThreadId(sessionId, agentId) : sessionId)
  return {
    path: file,
    role,
    sessionId,
    threadId: threadOf(role === 'agent' ? (asText(first.fields.agentId) ?? name.slice('agent-'.length)) : null),
    parentThreadId: role === 'agent' ? threadOf(asText(meta.parentAgentId)) : null,
    agentName: asText(meta.agentType),
    firstUuid: first.uuid,
    startedAt: first.at ?? 0,
    opensAtBoundary: first.fields.subtype === 'compact_boundary',
  }
}

const readMeta = (file: string) => (isFile(file) && orNull(() => parseObject(fs.readFileSync(file, 'utf8')))) || {}
