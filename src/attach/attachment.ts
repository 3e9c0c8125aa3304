// attachment.json: what attaching changed. It is kept here because a client may rewrite its own config at any time.
import fs from 'node:fs'
import path from 'node:path'
import { asArray, asObject, asText, codeOf, HypError, parseObject, saveFile } from '../base/index.ts'
import type { Context } from '../config/context.ts'
import { runningDaemon } from '../config/daemon-lock.ts'
import { ensureHome } from '../config/home.ts'
import { isHttpUrl } from '../gateway/target.ts'
import type { Setting } from '../records/index.ts'

export interface Change extends Setting {
  client: string
  provider: string
  /** What hyp wrote, and what was there before. */
  url: string
  previous: string | null
  /** Where the client's calls went before. Null stands for its default. */
  upstream: string | null
  createdFile: boolean
  /** Undone by `hyp daemon stop`, and to be made again by `start`. */
  paused: boolean
  /** The user asked for it with `hyp attach`, so `hyp setup` keeps it whatever it would choose itself. */
  byUser?: boolean
}

export interface Attachment {
  /** By provider: where the running daemon forwards to. */
  upstreams: Record<string, string>
  /** By provider: the clients that were attached from that upstream. No other client's request may go there. */
  clients: Record<string, string[]>
  changes: Change[]
}

export const attachmentFile = (home: string) => path.join(home, 'attachment.json')

/** Like config.toml, the file has `upstream` for the default provider, and `upstreams` for any others. */
export function readAttachment({ home, plugins }: Context): Attachment {
  const provider = plugins.defaultProvider.name
  try {
    const stored = parseObject(fs.readFileSync(attachmentFile(home), 'utf8'))
    const changes = asArray(stored?.changes).map((change) => ({ provider, ...asObject(change) }))
    const upstreams = {
      ...asObject(stored?.upstreams),
      ...(stored?.upstream != null && { [provider]: stored.upstream }),
    }
    const areUrls = Object.values(upstreams).every((url) => isHttpUrl(`${url}`))
    if (stored && areUrls && changes.every(isChange)) {
      // A file from an earlier release names clients only in its changes, and after a detach has none.
      const clientsOf = (name: string) => {
        const attached = (changes as Change[]).filter((change) => change.provider === name).map(({ client }) => client)
        return asObject(stored.clients)[name] ?? (attached.length ? attached : [plugins.defaultClient])
      }
      const clients = Object.fromEntries(Object.keys(upstreams).map((name) => [name, asArray(clientsOf(name))]))
      return { upstreams, clients, changes } as Attachment
    }
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return { upstreams: {}, clients: {}, changes: [] }
  }
  throw new HypError(
    `${attachmentFile(home)} cannot be read, so hyp does not know what it changed. ` +
      "Put your own base URL back in your client's settings, if you had one, then delete that file.",
  )
}

function isChange(value: unknown): value is Change {
  const { client, file, key, url, previous, upstream } = asObject(value)
  const hasEarlierValues = [previous, upstream].every((each) => each === null || typeof each === 'string')
  return hasEarlierValues && asArray(key).length > 0 && [client, file, url, ...asArray(key)].every(asText)
}

export function writeAttachment({ home, plugins }: Context, { upstreams: all, clients, changes }: Attachment): void {
  if (!changes.length && !Object.keys(all).length) {
    fs.rmSync(attachmentFile(home), { force: true })
    return
  }
  ensureHome(home)
  const { [plugins.defaultProvider.name]: upstream, ...upstreams } = all
  saveFile(attachmentFile(home), `${JSON.stringify({ upstream, upstreams, clients, changes }, null, 2)}\n`)
}

/**
 * The upstream outlives a detach, since open threads keep their route and carry that upstream's credentials.
 * It is forgotten once the daemon that served them has stopped.
 */
export function forgetUnusedUpstreams(context: Context): void {
  const { upstreams, clients, changes } = readAttachment(context)
  const inUse = Object.entries(upstreams).filter(([name]) => changes.some(({ provider }) => provider === name))
  if (inUse.length === Object.keys(upstreams).length || runningDaemon(context.home)) return
  writeAttachment(context, { upstreams: Object.fromEntries(inUse), clients, changes })
}
