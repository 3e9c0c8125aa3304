// Which upstream replaces a provider's own: the flag, else the config, else for an attached client's requests the one
// that `hyp attach` found in place.
import fs from 'node:fs'
import { type Attachment, attachmentFile, readAttachment } from '../attach/attachment.ts'
import { configuredUpstream } from '../attach/urls.ts'
import { HypError, versionOfFile } from '../base/index.ts'
import type { Context } from '../config/context.ts'
import type { UpstreamReport } from '../gateway/status.ts'
import { defaultUpstream, isHttpUrl, isLoopback, portOf, publicUrl } from '../gateway/target.ts'
import type { Headers, NamedProvider } from '../records/index.ts'

export interface UpstreamOptions {
  /** By provider. These come from the command line. */
  upstreams?: Record<string, string>
  /** For a client whose upstream is not the attached one. */
  ignoreAttachment?: boolean
}

export class Upstreams {
  readonly #context: Context
  readonly #fixed = new Map<string, { url: URL; source: 'flag' | 'config' }>()
  readonly #readsAttachment: boolean
  #ownPort = 0
  #attached: Attachment & { version: string } = { version: '', upstreams: {}, clients: {}, changes: [] }

  constructor(context: Context, { upstreams = {}, ignoreAttachment = false }: UpstreamOptions) {
    this.#context = context
    this.#readsAttachment = !ignoreAttachment
    for (const provider of context.plugins.providers) {
      const flag = upstreams[provider.name]
      const text = flag ?? configuredUpstream(context, provider)
      if (text === undefined) continue
      if (!isHttpUrl(text))
        throw new HypError(`the upstream has to be an http or https URL, such as ${defaultUpstream(provider)}.`, 2)
      this.#fixed.set(provider.name, { url: new URL(text), source: flag === undefined ? 'config' : 'flag' })
    }
  }

  /** Throws if a stated upstream is the gateway itself. */
  listenOn(port: number): void {
    this.#ownPort = port
    const looping = [...this.#fixed.values()].find(({ url }) => this.#isSelf(url))
    if (!looping) return
    const where = looping.source === 'flag' ? '--upstream' : '[gateway] upstream'
    throw new HypError(`${where} names this gateway itself. Give the URL of the provider, or leave it out.`)
  }

  /** Null stands for the provider's own. Throws if the attachment is damaged: a guess could send a key to a stranger. */
  of = (provider: NamedProvider, url: string, headers: Headers): URL | null => {
    const upstream = this.#replacementOf(provider)
    if (!upstream || this.#fixed.has(provider.name)) return upstream
    const clients = this.#attached.clients[provider.name] ?? []
    return clients.some((client) => this.#context.plugins.isSentBy(client, url, headers)) ? upstream : null
  }

  #replacementOf({ name }: NamedProvider): URL | null {
    const attached = this.#fixed.has(name) ? undefined : this.#attachment().upstreams[name]
    const url = this.#fixed.get(name)?.url ?? (attached ? new URL(attached) : null)
    // The client pointed at this gateway before it was attached, so there was no other upstream.
    return url && this.#isSelf(url) ? null : url
  }

  /** Whether a provider has failed, or the user has set one up whose plugin did not load. */
  lacksProvider = (): boolean => {
    const { config, plugins } = this.#context
    const wanted = [
      ...Object.keys(config.gateway.upstreams),
      ...this.#attachment().changes.map(({ provider }) => provider),
    ]
    return plugins.hasBrokenProvider || wanted.some((name) => !plugins.providers.some((each) => each.name === name))
  }

  report(): UpstreamReport {
    const { providers, defaultProvider } = this.#context.plugins
    const report: UpstreamReport = { source: 'default' }
    for (const provider of providers) {
      let url: URL | null | undefined
      try {
        url = this.#replacementOf(provider)
      } catch {
        // The attachment is damaged, so the upstream is reported as unknown.
      }
      for (const [name, own] of Object.entries(provider.upstreams))
        report[name] = url === undefined ? null : publicUrl(url ?? own)
      if (provider === defaultProvider && url !== null)
        report.source = this.#fixed.get(provider.name)?.source ?? 'attachment'
    }
    return report
  }

  #isSelf(url: URL): boolean {
    return isLoopback(url.hostname) && portOf(url) === this.#ownPort
  }

  #attachment(): Attachment {
    const stat = this.#readsAttachment && fs.statSync(attachmentFile(this.#context.home), { throwIfNoEntry: false })
    // If the file is gone, its last upstreams are kept: clients stay attached, and still send their keys.
    const version = stat ? versionOfFile(stat) : this.#attached.version
    if (version !== this.#attached.version) this.#attached = { version, ...readAttachment(this.#context) }
    return this.#attached
  }
}
