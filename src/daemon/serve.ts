// A gateway with its capture worker and status pages. It takes no lock, so it can stand beside a daemon.
import { codeOf, HypError, VERSION } from '../base/index.ts'
import { CaptureQueue } from '../capture/queue.ts'
import type { UnsavedCounts } from '../capture/unsaved-counts.ts'
import type { Context } from '../config/context.ts'
import { ensureHome } from '../config/home.ts'
import { Dialer } from '../gateway/dialer.ts'
import { Gateway, type OwnPages } from '../gateway/server.ts'
import { HEALTH_PATH, type Health, homeId, STATUS_PATH, type Status } from '../gateway/status.ts'
import type { Routes } from '../gateway/target.ts'
import { extraAuthorities } from '../gateway/trust.ts'
import { type UpstreamOptions, Upstreams } from './upstreams.ts'

interface ServeOptions extends UpstreamOptions {
  unsaved: UnsavedCounts
  port?: number
  /** Only reported. */
  watch?: boolean
  /** Called once it listens, which is before capture has started. */
  onListening?(port: number): void
}

export async function startGateway(context: Context, options: ServeOptions) {
  ensureHome(context.home)
  const { count, log, config } = context
  const upstreams = new Upstreams(context, options)
  const dialer = new Dialer(extraAuthorities(context))
  const tap = new CaptureQueue(context, options.unsaved.keep)
  const about = { version: VERSION, pid: process.pid, home: homeId(context.home), startedAt: new Date().toISOString() }
  const health = (): Health => ({
    service: 'hyp',
    ...about,
    port: dialer.ownPort,
    watching: options.watch ?? false,
    capture: tap.health,
  })
  const status = (): Status => ({
    ...health(),
    upstreams: upstreams.report(),
    leases: gateway.leases,
    counters: tap.counts,
  })
  const pages: OwnPages = (path) => {
    if (path === STATUS_PATH) return { status: 200, body: status() }
    return path === HEALTH_PATH ? { status: tap.health.state === 'working' ? 200 : 503, body: health() } : undefined
  }
  const routes: Routes = {
    providers: context.plugins.providers,
    upstream: upstreams.of,
    variablesOf: ({ name }) => context.plugins.networkFileOf(name)?.variables,
    lacksProvider: upstreams.lacksProvider,
  }
  const now = () => performance.now()
  const gateway = new Gateway({ settings: config.gateway, tap, dialer, ...routes, now, count, log }, pages)
  /** Lets exchanges finish, unless `hurry` fires, and stores them. */
  const stop = (hurry?: AbortSignal) => gateway.close(hurry).finally(() => tap.stop())
  try {
    const wanted = options.port ?? config.gateway.port
    const port = await gateway.listen(wanted).catch((error) => {
      const cause = codeOf(error) === 'EADDRINUSE' ? 'is in use' : `cannot be opened (${codeOf(error)})`
      throw new HypError(`port ${wanted} ${cause}. Choose another with --port, or with [gateway] port in config.toml.`)
    })
    upstreams.listenOn(port)
    options.onListening?.(port)
    const fault = await tap.started
    if (fault) throw new HypError(fault)
    return { port, status, stop }
  } catch (error) {
    await stop(AbortSignal.abort())
    throw error
  }
}
