// What every report can be narrowed by.
import { HypError } from '../base/index.ts'
import type { Context } from '../config/context.ts'
import { hostName, personName } from '../config/home.ts'
import { parseSpan } from './times.ts'
import { zoneOf } from './zone.ts'

/** A list selects the rows that match any of its values. */
export interface Filter {
  /** Unix milliseconds, included. */
  since?: number
  /** Unix milliseconds, not included. */
  until?: number
  /** Where days begin and end. The machine's zone by default. */
  tz?: string
  /** A value of `sessions.repo`, its last segments, or a folder. Null selects sessions without one. */
  repo?: string | string[] | null
  /** Null selects rows without one. */
  model?: string | string[] | null
  /** A value of `client_name`. Null selects sessions without one. */
  client?: string | string[] | null
  /** A value of `sessions.host`. Without one, quota is this machine's, and all else is every host's. */
  host?: string | string[]
  /** A value of `sessions.person`. Like `host`, it also selects quota from other machines. */
  person?: string | string[]
  /** The name of this machine's person, if it has one. */
  ownPerson?: string | null
  /** This machine's name. The system's by default. */
  ownHost?: string
  /** A whole session id. */
  session?: string
}

export const valuesOf = (given: Filter['repo']): string[] => [given || []].flat()

/** Adds what only the config and the plugins know: this machine's names, and the `client_name` of a plugin's rows. */
export function localFilter({ config, plugins }: Context, filter: Filter): Filter {
  const client = filter.client && valuesOf(filter.client).map(plugins.clientNameOf)
  return { ...filter, client, ownHost: hostName(config), ownPerson: personName(config) }
}

/** As a person types it. An empty value is no value. */
export type FilterText = {
  [Key in 'since' | 'until' | 'tz' | 'repo' | 'model' | 'client' | 'host' | 'person']?: string | null
}

/** A day or a month given as `until` is included whole. */
export function parseFilter(text: FilterText, now = Date.now()): Filter {
  const given = (key: keyof FilterText) => text[key]?.trim() || undefined
  const zone = zoneOf(given('tz'))
  const span = (key: 'since' | 'until') => {
    const value = given(key)
    return value === undefined ? undefined : parseSpan(key, value, zone, now)
  }
  const since = span('since')?.[0]
  const [untilStart = 0, until] = span('until') ?? []
  if (since !== undefined && until !== undefined && since > untilStart && since >= until) {
    throw new HypError(`since (${given('since')}) is later than until (${given('until')}). Swap them.`, 2)
  }
  const names = {
    repo: given('repo'),
    model: given('model'),
    client: given('client'),
    host: given('host'),
    person: given('person'),
  }
  return { since, until, tz: given('tz'), ...names }
}
