// The folders that a source is read from.
import path from 'node:path'
import type { Context } from '../config/context.ts'
import { hostName, rootsOf } from '../config/home.ts'
import type { Config } from '../config/schema.ts'
import type { Origin } from '../ingest/ingest.ts'
import { isWithin } from '../policy/paths.ts'
import type { Root } from '../store/cursors.ts'

export function configuredRoots(config: Config, source: string, defaultRoot: string): Root[] {
  const listed = config.sources[source] ?? []
  const folders = rootsOf(config, source, path.resolve(defaultRoot))
  return folders.map((folder) => ({ source, path: folder, ...listed.find((root) => root.path === folder) }))
}

/** What the config says about a folder also holds below it and through a link, and so does an earlier `--host`. */
export function namedRoot(config: Config, imported: Root[], named: Root): Root {
  const folder = path.resolve(named.path)
  const nearest = <Known extends { path: string }>(roots: Known[]) =>
    roots.filter((root) => isWithin(folder, root.path)).sort((a, b) => b.path.length - a.path.length)[0]
  const host = named.host ?? nearest(imported.filter(({ source }) => source === named.source))?.host
  const root = { source: named.source, path: folder, ...(host && { host }) }
  return { ...root, ...nearest(config.sources[named.source] ?? []), path: folder }
}

/** Another machine's markers cannot be seen from here, so its sessions stay on this one unless the config says so. */
export function originOf(config: Config, { host, usage_policy }: Root): Origin {
  const isElsewhere = host !== undefined && host !== hostName(config)
  return { lane: 'rollout', host, policy: usage_policy ?? (isElsewhere ? 'local-only' : 'full') }
}

export const isSameRoot = (a: Root, b: Root): boolean => a.source === b.source && a.path === b.path

/**
 * The roots of the sources that the user has asked for, by importing them or by listing a folder in the config. No other
 * source is read, so an upgrade that knows one more client starts no new recording.
 */
export async function rootsInUse({ config, plugins }: Context, imported: Root[]) {
  return (await plugins.sources()).flatMap(({ name, source }) => {
    const own = imported.filter((root) => root.source === name)
    const isAsked = (root: Root) =>
      source.isReadUnasked || [...own, ...(config.sources[name] ?? [])].some((each) => each.path === root.path)
    const configured = configuredRoots(config, name, source.defaultRoot).filter(isAsked)
    const others = own.filter((root) => !configured.some((each) => isSameRoot(each, root)))
    return [...configured, ...others].map((root) => ({ source, root }))
  })
}
