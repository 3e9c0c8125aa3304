// What a report is given, and how it reads the parameters of an address.
import { type Database, type History, type Host, HypError, wholeNumberUpTo } from '../../../src/plugin.ts'
import { NONE, STACKS } from '../shared.ts'

export type Filter = ReturnType<History['parseFilter']>

export interface Request {
  host: Host
  history: History
  db: Database
  params: Partial<Record<string, string>>
}

export function filterOf(request: Request): Filter {
  const { host, history, params } = request
  const filter = history.parseFilter({ ...params, tz: knownZone(history, params.tz) })
  // Names are not trimmed, since the page got them from the store.
  const exact = (name?: string) => (name === NONE ? null : name || undefined)
  const names = { repo: exact(params.repo), model: exact(params.model), client: exact(params.client) }
  return narrowedToOthers(request, history.localFilter(host, { ...filter, ...names }))
}

/** A chart's "Others" are too many for an address, so it names those that they are not: one on each line of `than`. */
function narrowedToOthers(request: Request, filter: Filter): Filter {
  const { history, db, params } = request
  const by = oneOf(request, 'others', STACKS)
  if (!by) return filter
  const leftOut = params.than?.split('\n') ?? []
  const names = history.usage(db, filter, [by]).flatMap((row) => row[by] ?? [])
  return { ...filter, [by]: names.filter((name) => !leftOut.includes(name)) }
}

/** A browser may name a time zone that Node does not know, or none. This machine's zone is then used. */
function knownZone(history: History, tz: string | undefined): string | undefined {
  try {
    return history.parseFilter({ tz }).tz
  } catch {
    return undefined
  }
}

export function wholeNumber({ params }: Request, name: string): number | undefined {
  const text = params[name]
  return text ? wholeNumberUpTo(name, 1e12)(text) : undefined
}

export function oneOf<T extends string>({ params }: Request, name: string, allowed: readonly T[]): T | undefined {
  const found = allowed.find((value) => value === params[name])
  if (found || !params[name]) return found
  throw new HypError(`${name} must be one of ${allowed.join(', ')}, not '${params[name]}'.`, 2)
}

export const pageOf = (request: Request) => ({ offset: wholeNumber(request, 'offset') ?? 0, limit: 50 })
