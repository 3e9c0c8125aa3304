// Reads the texts that may match a search, from the index or by a scan.

import { type Database, HypError } from '../../base/index.ts'
import type { PartKind } from '../../records/index.ts'
import { diffText, isoTime, PART_ID, partText, placed } from '../../store/expressions.ts'
import { type IndexedTable, idOfKey, tableOfKey } from '../../store/index-keys.ts'
import { fold } from '../../store/searchable.ts'
import { conditions, joinsFor, parameters, rowConditions } from '../conditions.ts'
import type { Filter } from '../filter.ts'

export interface Place {
  session_id: string
  thread_id: string
  turn_id: string | null
  /** Null for a command, a patch or a title. */
  part_id: string | null
  call_id: string | null
  kind: PartKind | 'command' | 'patch' | 'title'
  created_at: string | null
  title: string | null
  repo: string | null
}

/** Its text and its place are read only when they are needed. */
export interface Candidate {
  /** The row id of its session. */
  session: number
  readings(): string[]
  place(): Place
}

export interface Candidates {
  titles: Candidate[]
  /** The words of the index and of the titles that start so, in lower case. */
  wordsStarting(start: string): string[]
  /** What the index holds for an FTS5 query, the best first. */
  ranked(query: string): Iterable<Candidate>
  newest(kinds: Place['kind'][]): Iterable<Candidate>
}

const ESCAPED: Record<string, string> = { n: '\n', r: '\r', t: '\t' }

/** Tools wrap code and output in JSON or JavaScript strings, so a text is also tried with its escapes undone. */
export function readingsOf(text: string): string[] {
  if (!text.includes('\\')) return [text]
  const plain = text.replace(
    /\\(?:u([\da-fA-F]{4})|([nrt"'`/\\]))/g,
    (_, code: string | undefined, character: string) =>
      code ? String.fromCharCode(Number.parseInt(code, 16)) : (ESCAPED[character] ?? character),
  )
  return [text, plain]
}

/** BM25 favours short text, so without this weight commands and patches would outrank every prompt and answer. */
const COMMAND_WEIGHT = 0.7

export function candidatesOf(db: Database, filter: Filter, deadline: number): Candidates {
  const values = parameters(db, filter)
  const reader = (table: string, text: string, columns: string) => ({
    session: db
      .prepare<[number], number>(`SELECT t.session FROM ${table} p JOIN thread t ON t.id = p.thread WHERE p.id = ?`)
      .pluck(),
    text: db.prepare<[number], string>(`SELECT coalesce(${text}, '') FROM ${table} p WHERE p.id = ?`).pluck(),
    place: db.prepare<[number], Place>(`SELECT s.session_id, t.thread_id, n.turn_id, p.call_id, ${columns},
      ${isoTime('p.at')} AS created_at, s.title, s.repo FROM ${table} p ${placed('p')} WHERE p.id = ?`),
  })
  const readers = {
    part: reader('part', partText('p'), `${PART_ID} AS part_id, p.kind`),
    command: reader('command', 'p.command', `NULL AS part_id, 'command' AS kind`),
    file_change: reader('file_change', `added_text(${diffText('p')})`, `NULL AS part_id, 'patch' AS kind`),
  }
  function* read(sql: string, argument: string): Generator<Candidate> {
    const rows = db.prepare<[unknown], [IndexedTable, number]>(sql).raw()
    for (const [table, id] of rows.iterate({ ...values, argument })) {
      if (Date.now() > deadline) throw new HypError('the search took too long. Narrow it by date or repository.')
      const from = readers[table]
      const session = from.session.get(id)
      // The index also has the rows that this connection may not see.
      if (session === undefined) continue
      yield { session, readings: () => readingsOf(from.text.get(id) ?? ''), place: () => from.place.get(id) as Place }
    }
  }
  const titles = db
    .prepare<[unknown], [thread: number, session: number, text: string]>(titlesWithin(filter))
    .raw()
    .all(values)
  const placeOfTitle = db.prepare<[number], Place>(PLACE_OF_TITLE)
  const words = db
    .prepare<[string, string], string>('SELECT term FROM search_word WHERE term >= ? AND term < ?')
    .pluck()
  const allTitles = fold(titles.map(([, , text]) => text).join('\n')).toLowerCase()
  const titleWords = [...new Set(allTitles.match(/[a-z]+/g))]
  return {
    titles: titles.map(([thread, session, text]) => ({
      session,
      readings: () => [text],
      place: () => placeOfTitle.get(thread) as Place,
    })),
    wordsStarting: (start) => [
      ...words.all(start, `${start}{`),
      ...titleWords.filter((word) => word.startsWith(start)),
    ],
    ranked: (query) => read(rankedRows(filter), query),
    newest: (kinds) => read(newestRows(filter), JSON.stringify(kinds)),
  }
}

const within = (filter: Filter, table: string) =>
  `${table} p ${joinsFor(filter, 'p')} WHERE ${rowConditions(filter, 'p')}`

function rankedRows(filter: Filter): string {
  const [table, id] = [tableOfKey('search_index.rowid'), idOfKey('search_index.rowid')]
  const isIn = (name: string) => `WHEN '${name}' THEN EXISTS (SELECT 1 FROM ${within(filter, name)} AND p.id = ${id})`
  const isNarrowed = rowConditions(filter, 'p') !== 'true'
  const where = isNarrowed ? `WHERE CASE ${table} ${isIn('part')} ${isIn('command')} ${isIn('file_change')} END` : ''
  return `SELECT ${table}, ${id} FROM search_index(@argument) ${where}
    ORDER BY bm25(search_index) * iif(${table} = 'part', 1, ${COMMAND_WEIGHT}), rowid DESC`
}

/** Of rows with the same time, a command or a patch comes before the call that made it. */
function newestRows(filter: Filter): string {
  const kinds = '(SELECT value FROM json_each(@argument))'
  return `SELECT 'part', p.id, p.at FROM ${within(filter, 'part')} AND p.kind IN ${kinds}
    UNION ALL SELECT 'file_change', p.id, p.at FROM ${within(filter, 'file_change')} AND p.applied AND p.lines_added AND 'patch' IN ${kinds}
    UNION ALL SELECT 'command', p.id, p.at FROM ${within(filter, 'command')} AND 'command' IN ${kinds}
    ORDER BY 3 DESC, 1, 2 DESC`
}

const PLACE_OF_TITLE = `SELECT s.session_id, t.thread_id, NULL AS turn_id, NULL AS part_id, NULL AS call_id,
    'title' AS kind, ${isoTime('t.started_at')} AS created_at, s.title, s.repo
  FROM thread t JOIN session s ON s.id = t.session WHERE t.id = ?`

/** Threads have few names, so these are scanned. A title that is only the start of a prompt is found as that prompt. */
const titlesWithin = (filter: Filter) => `SELECT t.id, t.session, t.title
  FROM thread t JOIN session s ON s.id = t.session WHERE t.title IS NOT NULL AND ${conditions(filter, { at: 't.started_at' })}
    ${filter.model === undefined ? '' : `AND t.id IN (SELECT thread FROM turn n WHERE ${conditions({ model: filter.model }, { model: 'n.model' })})`}
  ORDER BY t.started_at DESC`
