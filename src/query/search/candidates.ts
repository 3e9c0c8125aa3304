// Reads the texts that may match a search, from the index or by a scan.
import { type Database, HypError } from '../../base/index.ts'
import type { PartKind } from '../../records/index.ts'
import { diffText, isoTime, PART_ID, partText, placed } from '../../store/expressions.ts'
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
  const part = reader('part', partText('p'), `${PART_ID} AS part_id, p.kind`)
  const command = reader('command', 'p.command', `NULL AS part_id, 'command' AS kind`)
  const patch = reader('file_change', `added_text(${diffText('p')})`, `NULL AS part_id, 'patch' AS kind`)
  // A key is a row id of the index: twice the id of a part, twice that of a command plus one, or minus that of a patch.
  function* read(sql: string, argument: string): Generator<Candidate> {
    const keys = db.prepare<[unknown], number>(sql).pluck()
    for (const key of keys.iterate({ ...values, argument })) {
      if (Date.now() > deadline) throw new HypError('the search took too long. Narrow it by date or repository.')
      const [from, id] = key < 0 ? [patch, -key] : [key % 2 ? command : part, Math.floor(key / 2)]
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
    ranked: (query) => read(rankedKeys(filter), query),
    newest: (kinds) => read(newestKeys(filter), JSON.stringify(kinds)),
  }
}

const within = (filter: Filter, table: string) =>
  `${table} p ${joinsFor(filter, 'p')} WHERE ${rowConditions(filter, 'p')}`

function rankedKeys(filter: Filter): string {
  const isIn = (table: string, id = 'search_index.rowid / 2') =>
    `EXISTS (SELECT 1 FROM ${within(filter, table)} AND p.id = ${id})`
  const isNarrowed = rowConditions(filter, 'p') !== 'true'
  const where = isNarrowed
    ? `WHERE CASE WHEN rowid < 0 THEN ${isIn('file_change', '-search_index.rowid')}
        WHEN rowid % 2 THEN ${isIn('command')} ELSE ${isIn('part')} END`
    : ''
  return `SELECT rowid FROM search_index(@argument) ${where}
    ORDER BY bm25(search_index) * iif(rowid < 0 OR rowid % 2, ${COMMAND_WEIGHT}, 1), rowid DESC`
}

function newestKeys(filter: Filter): string {
  const kinds = '(SELECT value FROM json_each(@argument))'
  return `SELECT 2 * p.id, p.at, 0 FROM ${within(filter, 'part')} AND p.kind IN ${kinds}
    UNION ALL SELECT -p.id, p.at, 1 FROM ${within(filter, 'file_change')} AND p.applied AND p.lines_added AND 'patch' IN ${kinds}
    UNION ALL SELECT 2 * p.id + 1, p.at, 1 FROM ${within(filter, 'command')} AND 'command' IN ${kinds}
    ORDER BY 2 DESC, 3 DESC, 1 DESC`
}

const PLACE_OF_TITLE = `SELECT s.session_id, t.thread_id, NULL AS turn_id, NULL AS part_id, NULL AS call_id,
    'title' AS kind, ${isoTime('t.started_at')} AS created_at, s.title, s.repo
  FROM thread t JOIN session s ON s.id = t.session WHERE t.id = ?`

/** Threads have few names, so these are scanned. A title that is only the start of a prompt is found as that prompt. */
const titlesWithin = (filter: Filter) => `SELECT t.id, t.session, t.title
  FROM thread t JOIN session s ON s.id = t.session WHERE t.title IS NOT NULL AND ${conditions(filter, { at: 't.started_at' })}
    ${filter.model === undefined ? '' : `AND t.id IN (SELECT thread FROM turn n WHERE ${conditions({ model: filter.model }, { model: 'n.model' })})`}
  ORDER BY t.started_at DESC`
