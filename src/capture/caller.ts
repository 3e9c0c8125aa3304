// Whose a request is, when no client's plugin knows it. A request that names no session joins one for its client, UTC day
// and stated folder, which can hold many conversations.
import { isUtf8 } from 'node:buffer'
import { hash } from 'node:crypto'
import { asFolder, asText } from '../base/index.ts'
import type { Context } from '../config/context.ts'
import { hostName } from '../config/home.ts'
import type { CapturedRequest, Evidence, Headers, ProjectorContext } from '../records/index.ts'

export interface Caller {
  threadId: string
  clientName: string
  cwd: string | null
  /** Another call of this client today was excluded, and resent history may quote it. */
  followsExcluded: boolean
  evidence: Evidence[]
  /** Whom the places in tool calls are held against. A day's session holds unrelated calls, so there it is no thread. */
  toolOrigin: { threadId: string | null; at: number }
}

export const statedSession = ({ headers }: CapturedRequest): string | null =>
  asText(decodeHeader(headers['x-hyp-session'])?.trim())

const statedFolder = (headers: Headers) => asFolder(decodeHeader(headers['x-hyp-cwd']))

/** The caller meant some folder, which may be an ignored one. */
export const statesUnusableFolder = (headers: Headers): boolean =>
  Boolean(headers['x-hyp-cwd']) && !statedFolder(headers)

/** A call that no projector claims has no session, and the rules of its folder still apply. */
export function evidenceOfUnclaimed({ headers, startedAt: at }: CapturedRequest): Evidence[] {
  const cwd = statedFolder(headers)
  return cwd ? [{ type: 'folders', threadId: null, at, paths: spellingsOf(cwd) }] : []
}

/** Without a `named` session, the call joins its client's session of the day. */
export function callerOf(
  host: Context,
  context: ProjectorContext,
  request: CapturedRequest,
  named: string | null,
): Caller {
  const { headers, startedAt: at } = request
  const clientName = clientNameOf(headers)
  const cwd = statedFolder(headers)
  const { id: threadId, followsExcluded } = named
    ? { id: named, followsExcluded: false }
    : daySession(host, context, clientName, at, cwd)
  const evidence: Evidence[] = [{ type: 'lineage', threadId, at }]
  if (cwd) evidence.push({ type: 'folders', threadId, at, paths: spellingsOf(cwd), fromNowOn: true })
  const toolOrigin = { threadId: isDaySession(threadId, clientName) ? null : threadId, at }
  return { threadId, clientName, cwd, followsExcluded, evidence, toolOrigin }
}

/** `Acme/JS 6.1` gives `acme`. */
function clientNameOf(headers: Headers): string {
  return /^[\w.-]{1,40}/.exec(headers.originator ?? headers['user-agent'] ?? '')?.[0].toLowerCase() ?? 'unknown'
}

/** Node reads a header's bytes as Latin-1, and most clients mean UTF-8. */
function decodeHeader(value: string | undefined): string | undefined {
  const bytes = Buffer.from(value ?? '', 'latin1')
  return isUtf8(bytes) ? bytes.toString() : value
}

/** Some clients can only send ASCII in a header, so a percent-encoded reading is judged too. */
function spellingsOf(cwd: string): string[] {
  try {
    return [...new Set([cwd, decodeURIComponent(cwd)])]
  } catch {
    return [cwd]
  }
}

/**
 * The id ends in a hash of the machine, so that two people's days stay apart in shared data, and of the folder, so that
 * a rule or a purge on one folder leaves the calls from others alone. After a purge, the day goes on in a new session.
 */
function daySession(
  host: Context,
  context: ProjectorContext,
  client: string,
  at: number,
  cwd: string | null,
): { id: string; followsExcluded: boolean } {
  const prefix = `${client}-${new Date(at).toISOString().slice(0, 10)}-`
  const excluded = context.excludedSessions(prefix)
  for (let purges = 0; ; purges++) {
    const parts = [hostName(host.config), host.home, cwd, purges].filter(Boolean)
    const id = prefix + hash('sha256', parts.join('\n')).slice(0, 8)
    if (!excluded.some((each) => each.id === id && each.isPurged))
      return { id, followsExcluded: excluded.some((each) => each.id !== id) }
  }
}

export const isDaySession = (threadId: string, clientName: string | null): boolean =>
  threadId.replace(/-\d{4}-\d\d-\d\d-[0-9a-f]{8}$/, '') === clientName && threadId !== clientName
