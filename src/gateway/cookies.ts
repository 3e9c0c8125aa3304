// Keeps, in memory only, the cookies that a client would have sent back to its upstream if it had called it directly.
import { LRUCache } from 'lru-cache'
import { getOrCompute } from '../base/index.ts'
import type { Headers, Provider } from '../records/index.ts'
import { splitUrl, type Target } from './target.ts'

interface Cookie {
  name: string
  value: string
  path: string
  expiresAt: number
}

const MOST_JARS = 100
/** The least that RFC 6265 asks a client to keep for one host, and for one cookie. */
const MOST_COOKIES = 50
const LONGEST_COOKIE = 4096

/** The cookies of one login at one origin. A `Domain` attribute is ignored, so no cookie reaches another upstream. */
export class CookieJar {
  readonly #names: RegExp
  #cookies: Cookie[] = []

  constructor(names: RegExp) {
    this.#names = names
  }

  /** The `cookie` header for a request. Where the client has `stated` a cookie itself, its value stands. */
  headerFor(path: string, stated = '', now = Date.now()): string {
    const own = stated.split(';').map((pair) => splitPair(pair)[0])
    const kept = this.#cookies.filter(
      (cookie) => cookie.expiresAt > now && isUnder(splitUrl(path)[0], cookie.path) && !own.includes(cookie.name),
    )
    return [stated, ...kept.map(({ name, value }) => `${name}=${value}`)].filter(Boolean).join('; ')
  }

  /** Takes the `set-cookie` headers of the reply to a request for `path`. */
  keep(path: string, headers: string[] = [], now = Date.now()): void {
    for (const header of headers) {
      const cookie = parseSetCookie(header, splitUrl(path)[0], now)
      if (header.length > LONGEST_COOKIE || !this.#names.test(cookie.name)) continue
      const others = this.#cookies.filter(({ name, path }) => name !== cookie.name || path !== cookie.path)
      this.#cookies = [...others, cookie].slice(-MOST_COOKIES)
    }
  }
}

export class CookieJars {
  readonly #jars = new LRUCache<string, CookieJar>({ max: MOST_JARS })

  of({ cookies }: Provider, { base }: Target, headers: Headers): CookieJar | undefined {
    const name = cookies?.jarOf(headers)
    if (!cookies || !name) return undefined
    return getOrCompute(this.#jars, `${base.origin} ${name}`, () => new CookieJar(cookies.names))
  }
}

function splitPair(pair: string): [name: string, value: string] {
  const [name = '', ...value] = pair.split('=')
  return [name.trim(), value.join('=').trim()]
}

function parseSetCookie(header: string, requestPath: string, now: number): Cookie {
  const [[name, value] = ['', ''], ...rest] = header.split(';').map(splitPair)
  const attributes = new Map(rest.map(([key, text]) => [key.toLowerCase(), text]))
  const path = attributes.get('path')
  const ends = [
    now + Number.parseInt(attributes.get('max-age') ?? '', 10) * 1000,
    Date.parse(attributes.get('expires') ?? ''),
  ]
  return {
    name,
    value,
    path: path?.startsWith('/') ? path : requestPath.replace(/\/[^/]*$/, '') || '/',
    expiresAt: ends.find((end) => !Number.isNaN(end)) ?? Number.POSITIVE_INFINITY,
  }
}

const isUnder = (path: string, folder: string) =>
  path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`)
