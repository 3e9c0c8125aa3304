// The URLs on either side of the gateway, and the proxy variables that would keep a client from reaching it.
import type { Context } from '../config/context.ts'
import { folderPrefix, splitFolderPrefix } from '../gateway/folder-prefix.ts'
import { namedProxy, noProxyList, type Variables } from '../gateway/proxy.ts'
import type { NamedProvider, Provider } from '../records/index.ts'

/** Calls to a URL with a `folder` count as made there. */
export const gatewayUrl = ({ prefixes }: Provider, port: number, folder?: string): string =>
  `http://127.0.0.1:${port}${folder ? folderPrefix(folder) : ''}${prefixes[0]}`

/** The port, if `url` could be a gateway's route to the provider, however the user spelled it. */
export function gatewayPort({ prefixes }: Provider, url: string | null): number | null {
  const [, port, path = ''] = /^http:\/\/(?:127\.0\.0\.1|localhost):(\d+)(.*?)\/*$/i.exec(url ?? '') ?? []
  return prefixes.includes(splitFolderPrefix(path).url.toLowerCase()) && Number(port) <= 65535 ? Number(port) : null
}

/** The port, if `hyp run` gave `url` to a program. */
export const portOfRun = (provider: Provider, url: string | null): number | null =>
  url && splitFolderPrefix(URL.parse(url)?.pathname ?? '').folder ? gatewayPort(provider, url) : null

export const configuredUpstream = ({ config, plugins }: Context, provider: NamedProvider): string | undefined =>
  config.gateway.upstreams[provider.name] ??
  (provider === plugins.defaultProvider ? config.gateway.upstream : undefined)

/**
 * Whether these variables would send a client's calls to a proxy instead of the gateway. Only 127.0.0.1 itself
 * in NO_PROXY is sure to prevent that: a client may ignore `*` on HTTP, and an address range on WebSocket.
 */
export function proxySwallowsLoopback(env: Variables = process.env): boolean {
  const spared = noProxyList(env).split(/\s*,\s*/)
  return namedProxy('http:', env) !== null && !spared.includes('127.0.0.1')
}

/** The proxy variables under which loopback is reached directly. */
export function sparingLoopback(env: Variables = process.env): Record<string, string> {
  if (!proxySwallowsLoopback(env)) return {}
  const list = [noProxyList(env), '127.0.0.1'].filter(Boolean).join(',')
  return { NO_PROXY: list, no_proxy: list }
}

/** The variables that the provider's client runs with, if it is started from this shell. */
export const variablesOfClient = ({ plugins }: Context, provider: NamedProvider): Variables => ({
  ...process.env,
  ...plugins.networkFileOf(provider.name)?.variables,
})

/** The file of the provider's client, if it sets proxy variables under which a proxy takes loopback. */
export function fileThatSwallowsLoopback(context: Context, provider: NamedProvider): string | undefined {
  const file = context.plugins.networkFileOf(provider.name)
  const setsProxy = Object.keys(file?.variables ?? {}).some((name) => /_proxy$/i.test(name))
  return setsProxy && proxySwallowsLoopback(variablesOfClient(context, provider)) ? file?.path : undefined
}
