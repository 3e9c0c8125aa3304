// A misspelt name in a filter selects nothing, which would look like no usage.
import type { Database } from '../base/index.ts'
import { nearestName } from '../base/index.ts'
import { PERSON } from '../store/expressions.ts'
import { filterChoices, isEmpty } from './contents.ts'
import { type Filter, valuesOf } from './filter.ts'
import { endingsOf, selectRepo } from './repos.ts'

/** One sentence for each name in the filter that the history does not have, with the nearest one that it has. */
export function unknownNames(db: Database, filter: Filter): string[] {
  if (![filter.repo, filter.model, filter.client, filter.host, filter.person].some(Boolean) || isEmpty(db)) return []
  const { repos, models, clients, hosts, people } = filterChoices(db)
  const isIn = (source: string) => (name: string) => db.prepare(`SELECT 1 FROM ${source} = ? COLLATE NOCASE`).get(name)
  const isRepo = (name: string) => Object.values(selectRepo(db, name)).some((list) => list.length)
  const unknown = (given: Filter['model'], ...tests: ((name: string) => unknown)[]) =>
    valuesOf(given).filter((name) => !tests.some((isKnown) => isKnown(name)))
  return [
    ...unknown(filter.repo, isRepo).map((name) => describe('repository or folder', name, repos, endingsOf)),
    ...unknown(filter.model, isIn('usage_rollup WHERE model'), isIn('turn WHERE model')).map((name) =>
      describe('model', name, models),
    ),
    ...unknown(filter.client, isIn('session WHERE client_name'), isIn('exchange WHERE client_name')).map((name) =>
      describe('client', name, clients),
    ),
    ...unknown(filter.host, isIn('session WHERE host')).map((name) => describe('host', name, hosts)),
    ...unknown(filter.person, isIn(`session s WHERE ${PERSON}`)).map((name) => describe('person', name, people)),
  ]
}

function describe(noun: string, name: string, known: string[], spellingsOf?: (name: string) => string[]): string {
  const nearest = nearestName(name, known, spellingsOf)
  return `the history has no ${noun} '${name}'.${nearest ? ` The nearest is '${nearest}'.` : ''}`
}
