// Opens requests to upstreams: pooled sockets, proxies and extra certificate authorities.
import http from 'node:http'
import https from 'node:https'
import type { Socket } from 'node:net'
import tls from 'node:tls'
import { urlToHttpOptions } from 'node:url'
import { getOrCompute } from '../base/index.ts'
import { proxyFor, type Variables } from './proxy.ts'
import { isHttpUrl, portOf, type Target } from './target.ts'

/** A reset on a reused socket cannot be told from a lost answer, so sockets are dropped before servers drop them. */
const IDLE_MS = 4000
const POOL = {
  keepAlive: true,
  timeout: IDLE_MS,
  // With Node's 1 s before the first TCP probe, any ten seconds without a network would end a response.
  keepAliveMsecs: 60_000,
  // Node gives each address of a host 250 ms, which fails on a slow link whose other addresses are unreachable.
  autoSelectFamilyAttemptTimeout: 2000,
}
export const LONGEST_HEADERS = 1_000_000

const coded = (code: string) => Object.assign(new Error(code), { code })

/** Drops repeats, because most of a system's authorities are also Node's, and each takes time to parse. */
const distinct = (certificates: string[]) => [
  ...new Map(certificates.map((pem) => [pem.replace(/\s/g, ''), pem])).values(),
]

/** The sockets to one upstream, and the authorities that it may be signed by. */
export interface Pool {
  agent: http.Agent
  trust: { secureContext?: tls.SecureContext }
}

export class Dialer {
  /** Set once the gateway listens, so that it can refuse to call itself. */
  ownPort = 0
  readonly #authorities: (env: Variables) => string[]
  readonly #pools = new Map<string, Promise<Pool>>()
  readonly #secureContexts = new Map<string, tls.SecureContext>()

  /** `authorities` gives PEM certificates to trust in addition to Node's own. It is asked when TLS is first needed. */
  constructor(authorities: (env: Variables) => string[]) {
    this.#authorities = authorities
  }

  /** A WebSocket needs a tunnel through a proxy even without TLS. `variables` replace those of this process. */
  pool(base: URL, upgrades: boolean, variables: Variables = {}): Promise<Pool> {
    const key = `${base.origin} ${upgrades} ${JSON.stringify(variables)}`
    return getOrCompute(this.#pools, key, () => this.#createPool(base, upgrades, variables))
  }

  /** Nothing may be written before `onConnected`: that is what makes "not dispatched" certain. */
  request(
    { agent, trust }: Pool,
    { base, path }: Target,
    head: { method: string; headers: http.OutgoingHttpHeaders },
    onConnected: () => void,
  ): http.ClientRequest {
    const { protocol, hostname, auth } = urlToHttpOptions(base)
    const where = { protocol, hostname, auth, port: portOf(base), path, agent, maxHeaderSize: LONGEST_HEADERS }
    const request = (protocol === 'https:' ? https : http).request({ ...where, ...head, ...trust })
    request.once('proxyConnect', ({ statusCode = 200 }) => {
      if (statusCode !== 200) request.emit('error', coded(`PROXY_STATUS_${statusCode}`))
    })
    request.once('socket', (socket: Socket) => {
      const check = () => {
        socket.setNoDelay(true)
        const isSelf = socket.remotePort === this.ownPort && /(^|:)127\.0\.0\.1$/.test(socket.remoteAddress ?? '')
        if (isSelf) request.destroy(coded('UPSTREAM_IS_THIS_GATEWAY'))
        else onConnected()
      }
      if (request.reusedSocket) onConnected()
      else if (protocol === 'https:') socket.once('secureConnect', check)
      else if (socket.connecting) socket.once('connect', check)
      else if (socket.writable) check()
    })
    return request
  }

  async close(): Promise<void> {
    for (const pool of await Promise.allSettled(this.#pools.values())) {
      if (pool.status === 'fulfilled') pool.value.agent.destroy()
    }
  }

  #trustFor({ protocol }: URL, variables: Variables): Pool['trust'] {
    if (protocol !== 'https:') return {}
    const secureContext = getOrCompute(this.#secureContexts, JSON.stringify(variables), () => {
      const ca = distinct([...tls.rootCertificates, ...this.#authorities({ ...process.env, ...variables })])
      return tls.createSecureContext({ ca })
    })
    return { secureContext }
  }

  async #createPool(base: URL, upgrades: boolean, variables: Variables): Promise<Pool> {
    const isSecure = base.protocol === 'https:'
    const trust = this.#trustFor(base, variables)
    const proxy = proxyFor(base, { ...process.env, ...variables })
    if (!proxy) return { agent: isSecure ? new https.Agent(POOL) : new http.Agent(POOL), trust }
    if (!isHttpUrl(proxy)) throw coded('PROXY_NOT_HTTP')
    const options = { ...POOL, ...this.#trustFor(new URL(proxy), variables), noDelay: true }
    const agent =
      isSecure || upgrades
        ? new (await import('https-proxy-agent')).HttpsProxyAgent(proxy, options)
        : new (await import('http-proxy-agent')).HttpProxyAgent(proxy, options)
    agent.protocol = base.protocol
    // The proxy agents do not pass the idle limit on to their sockets.
    return { agent: agent.on('free', (socket: Socket) => socket.setTimeout(IDLE_MS)), trust }
  }
}
