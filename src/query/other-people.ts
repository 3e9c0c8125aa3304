// After a team's lake has been imported, a total that looks like one's own may be the team's.
import type { Database } from '../base/index.ts'
import { PERSON } from '../store/expressions.ts'
import { conditions, parameters } from './conditions.ts'
import type { Filter } from './filter.ts'

const MOST_NAMED = 5

/** A sentence that names the other people whose sessions the filter selects, unless it chooses by person or host. */
export function otherPeopleNotes(db: Database, filter: Filter): string[] {
  if (filter.person || filter.host) return []
  const own = filter.ownPerson ?? filter.ownHost ?? ''
  const { since, until, ...names } = filter
  const sql = `SELECT DISTINCT ${PERSON} FROM session s
    WHERE s.kept AND s.imported_from IS NOT NULL AND ${PERSON} <> @own COLLATE NOCASE AND ${conditions(names, {})}
      AND ${conditions({ since }, { at: 's.ended_at' })} AND ${conditions({ until }, { at: 's.started_at' })} ORDER BY 1`
  const people = db
    .prepare<[unknown], string>(sql)
    .pluck()
    .all({ ...parameters(db, filter), own })
  if (!people.length) return []
  const more = people.length > MOST_NAMED ? ` and ${people.length - MOST_NAMED} more` : ''
  const listed = people.slice(0, MOST_NAMED).join(', ') + more
  const hasOwn = db.prepare(`SELECT 1 FROM session s WHERE s.kept AND s.imported_from IS NULL`).get()
  const advice = hasOwn ? ` For yours alone, filter by the person '${own}'.` : ''
  return [`this includes the work of other people: ${listed}.${advice}`]
}
