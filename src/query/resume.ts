// How to continue a session in its client.
import { type Database, HypError, shell } from '../base/index.ts'
import type { Context } from '../config/context.ts'
import { hostName } from '../config/home.ts'
import { hostParameters, IS_FROM_ELSEWHERE } from './hosts.ts'

export interface Resumption {
  session_id: string
  /** Null where the policy keeps no paths, or the folder was never known. */
  cwd: string | null
  command: string[]
  /** Both, for a shell. */
  line: string
}

/** Throws if the session cannot be continued on this machine. */
export async function resumptionOf(db: Database, context: Context, sessionId: string): Promise<Resumption> {
  const ownHost = hostName(context.config)
  const sql = `SELECT client_name, cwd, iif(${IS_FROM_ELSEWHERE}, host, NULL) AS host FROM session s
    WHERE session_id = @sessionId`
  const values = { sessionId, ...hostParameters(db, ownHost) }
  const { client_name, host, cwd } = db.prepare(sql).get(values) as Record<
    'client_name' | 'host' | 'cwd',
    string | null
  >
  const refuse = (reason: string) => new HypError(`session ${sessionId} ${reason}. 'hyp show' prints its transcript.`)
  if (host !== null && host !== ownHost) throw refuse(`ran on ${host}, and can be resumed only there`)
  const commands = (await context.plugins.clients()).map(({ client }) =>
    client.resumeCommand?.(client_name ?? '', sessionId),
  )
  const command = commands.find(Boolean)
  // The client would take such an id for an option.
  if (!command || sessionId.startsWith('-')) throw refuse(`is of a client that hyp cannot start (${client_name})`)
  const words = command.map(shell.word).join(' ')
  const line = cwd ? shell.inFolder(cwd, words) : words
  return { session_id: sessionId, cwd, command, line }
}
