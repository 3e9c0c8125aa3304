// The gateway: listens on loopback, relays every request, and stops without cutting short what it can finish.
import { once } from 'node:events'
import http, { type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo, Socket } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { asFolder, codeOf } from '../base/index.ts'
import { captureBytesOf, type GatewayOptions, type RelayContext } from './context.ts'
import { CookieJars } from './cookies.ts'
import { LONGEST_HEADERS } from './dialer.ts'
import { splitFolderPrefix } from './folder-prefix.ts'
import { endToEnd } from './headers.ts'
import { relayHttp } from './http-relay.ts'
import { Leases } from './leases.ts'
import { SpentTurns } from './spent-turns.ts'
import { isLoopback, providerOf, splitUrl } from './target.ts'
import { relayUpgrade, responseOn, serveWithoutUpgrade, wantsWebSocket } from './upgrade.ts'

/** Answers a path under `/_hyp/`, which is never forwarded. */
export type OwnPages = (path: string) => { status: number; body: unknown } | undefined

/** Longer than clients keep an idle socket, so the gateway never closes one just as a request is sent on it. */
const CLIENT_IDLE_MS = 620_000
/** When a stop cuts exchanges short, their errors get this long to reach the clients. */
const LAST_WRITE_MS = 1000

export class Gateway {
  readonly #context: RelayContext
  readonly #pages: OwnPages
  readonly #server: http.Server
  readonly #sockets = new Set<Socket>()

  constructor(options: GatewayOptions, pages: OwnPages = () => undefined) {
    this.#pages = pages
    this.#context = {
      ...options,
      cookies: new CookieJars(),
      leases: new Leases(),
      spentTurns: new SpentTurns(),
      captureBytes: captureBytesOf(options.settings),
      closers: new Set(),
      stopping: false,
      onFault(error) {
        options.count('gateway_faults')
        options.log('gateway_fault', { code: codeOf(error) })
      },
    }
    const limits = { requestTimeout: 0, keepAliveTimeout: CLIENT_IDLE_MS, maxHeaderSize: LONGEST_HEADERS }
    this.#server = http
      .createServer(limits, (request, response) => this.#serve(request, response, false))
      .on('upgrade', (request, _socket, head) => this.#upgrade(request, head))
      .on('connection', (socket) => {
        this.#sockets.add(socket.on('close', () => this.#sockets.delete(socket)))
      })
  }

  get leases() {
    return this.#context.leases.report()
  }

  /** Resolves with the port, which is a free one if `port` is 0. */
  async listen(port: number): Promise<number> {
    await once(this.#server.listen(port, '127.0.0.1'), 'listening')
    this.#server.on('error', this.#context.onFault)
    this.#context.dialer.ownPort = (this.#server.address() as AddressInfo).port
    return this.#context.dialer.ownPort
  }

  /** Lets running exchanges finish within the drain budget, or until `hurry` fires. The rest get an error. */
  async close(hurry?: AbortSignal): Promise<void> {
    const context = this.#context
    context.stopping = true
    this.#server.close()
    for (const close of context.closers) close()
    const budgetMs = context.settings.budgets.drain * 1000 || Number.POSITIVE_INFINITY
    await this.#until(() => context.leases.size === 0 || hurry?.aborted === true, budgetMs)
    for (const exchange of context.leases.holders()) exchange.break({ kind: 'cut', detail: 'the gateway was stopped' })
    await this.#until(() => this.#sockets.size === 0 && context.leases.size === 0, LAST_WRITE_MS)
    for (const socket of this.#sockets) socket.destroy()
    await context.dialer.close()
  }

  async #until(isDone: () => boolean, limitMs: number): Promise<void> {
    for (const deadline = performance.now() + limitMs; !isDone() && performance.now() < deadline; await sleep(10)) {
      this.#server.closeIdleConnections()
    }
  }

  #upgrade(request: IncomingMessage, head: Buffer): void {
    const { socket } = request
    socket.on('error', () => socket.destroy())
    if (head.length) socket.unshift(head)
    if (wantsWebSocket(request)) this.#serve(request, responseOn(request, socket), true)
    else serveWithoutUpgrade(this.#server, request, socket)
  }

  #serve(request: IncomingMessage, response: ServerResponse, upgrades: boolean): void {
    const { url, folder } = splitFolderPrefix(request.url ?? '')
    request.url = url
    if (folder && !asFolder(request.headers['x-hyp-cwd'])) request.headers['x-hyp-cwd'] = folder
    const own = this.#ownAnswer(request)
    if (own) {
      const headers = { 'content-type': 'application/json', 'cache-control': 'no-store' }
      response.writeHead(own.status, headers).end(JSON.stringify(own.body))
      return
    }
    const context = this.#context
    const relayed = upgrades ? relayUpgrade(context, request, response) : relayHttp(context, request, response, false)
    relayed.catch((error) => {
      context.onFault(error)
      request.socket.destroy()
    })
  }

  #ownAnswer({ headers, url = '' }: IncomingMessage): ReturnType<OwnPages> {
    const refuse = (status: number, code: string, message: string) => ({
      status,
      body: providerOf(this.#context, url, endToEnd(headers)).errorBody({ status, code, message: `hyp: ${message}` }),
    })
    if (!isFromThisMachine(headers)) return refuse(403, 'foreign_origin', 'only programs on this machine may call it')
    if (!url.startsWith('/')) return refuse(400, 'not_a_proxy', 'use it as a base URL, not as a proxy')
    if (!url.startsWith('/_hyp/')) return undefined
    return this.#pages(splitUrl(url)[0]) ?? refuse(404, 'no_such_page', 'there is no such page')
  }
}

/** A web page can make a browser call loopback, but the browser then names the page's host or origin. */
function isFromThisMachine({ host = '', origin, 'sec-fetch-site': site }: IncomingHttpHeaders): boolean {
  if (!isLoopback(host)) return false
  if (origin === undefined) return site !== 'cross-site'
  return isLoopback(origin.replace(/^https?:\/\//i, ''))
}
