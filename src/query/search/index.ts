// Searches recorded text, for single messages or for whole sessions.
import { type Database, HypError } from '../../base/index.ts'
import { PART_KINDS } from '../../records/index.ts'
import { fold } from '../../store/searchable.ts'
import type { Page } from '../conditions.ts'
import type { Filter } from '../filter.ts'
import { compilePattern } from '../pattern.ts'
import { type SessionRow, sessions } from '../sessions.ts'
import { type Candidate, type Candidates, candidatesOf, type Place, readingsOf } from './candidates.ts'
import { type Snippet, snippetOf, wordsMatching } from './snippets.ts'
import { parseQuery, type Query, type Term } from './terms.ts'

export { excludedWords } from './terms.ts'
export type { Place, Snippet }

export type SearchHit = Place & Snippet

/** Its totals are those of the whole session. `place` is where its snippet is from. */
export type SessionHit = SessionRow & Snippet & { place: Place }

export interface SearchOptions extends Page {
  /** Also scans what is not indexed: tool calls and their output, reasoning, summaries and injected context. */
  all?: boolean
  /** The words are one regular expression, and everything is scanned. Letter case is ignored. */
  regex?: boolean
  /** A scan that takes longer fails. */
  timeoutMs?: number
}

const INDEXED: Place['kind'][] = ['prompt', 'task', 'answer', 'command', 'patch']
/** Every thread repeats much the same context, so it is scanned last, where it cannot crowd out the work itself. */
const CONTEXT: Place['kind'][] = ['context']
const UNINDEXED = PART_KINDS.filter((kind) => ![...INDEXED, ...CONTEXT].includes(kind))
const LONGEST_SEARCH = 2000

/** Titles first, then the best matches, then what a scan found, newest first. `more` says that there is another page. */
export function search(db: Database, filter: Filter, words: string, options: SearchOptions = {}) {
  const { store, query } = prepare(db, filter, words, options)
  const rows: SearchHit[] = []
  let skip = options.offset ?? 0
  for (const hit of oncePerCall(query ? byTerms(store, query, options) : byPattern(store, words, options))) {
    if (rows.length === options.limit) return { rows, more: true }
    if (skip-- <= 0) rows.push(hit)
  }
  return { rows, more: false }
}

/** Evens out the lead of the very first matches, as is usual when ranked lists are merged. */
const RANK_OFFSET = 60

/** The sessions that have each of the words somewhere, the best first. */
export function searchSessions(db: Database, filter: Filter, words: string, options: SearchOptions = {}) {
  const { store, query } = prepare(db, filter, words, options)
  const withAny = (terms: Term[]) => firstOfEachSession(byTerms(store, { groups: [terms], excluded: [] }, options))
  const found = query ? query.groups.map(withAny) : [firstOfEachSession(byPattern(store, words, options))]
  const excluded = query?.excluded.length ? withAny(query.excluded) : undefined
  const [rarest = new Map<number, RankedMatch>()] = found.toSorted((a, b) => a.size - b.size)
  const scoreOf = (session: number) =>
    found.reduce((sum, each) => sum + 1 / (RANK_OFFSET + (each.get(session)?.rank ?? 0)), 0)
  const ranked = [...rarest.values()]
    .filter(({ session }) => found.every((each) => each.has(session)) && !excluded?.has(session))
    .sort((a, b) => scoreOf(b.session) - scoreOf(a.session))
  const { offset = 0, limit = ranked.length } = options
  const hits = ranked.slice(offset, offset + limit).map((match) => match.hit())
  const listed = sessions(db, {}, { only: hits.map((hit) => hit.session_id) }).rows
  const byId = new Map(listed.map((row) => [row.session_id, row]))
  const rows = hits.map(
    ({ snippet, matches, ...place }) => ({ ...byId.get(place.session_id), snippet, matches, place }) as SessionHit,
  )
  return { rows, total: ranked.length }
}

/** The pieces of `texts` that a search for `words` matches, as they are spelled there, for marking them. */
export function matchedWords(db: Database, words: string, texts: string[]): string[] {
  const patterns =
    prepare(db, {}, words, {})
      .query?.groups.flat()
      .flatMap((term) => [term.words, ...exactly(term)]) ?? []
  return [...new Set(texts.flatMap(readingsOf).flatMap((text) => wordsMatching(text, patterns)))]
}

function prepare(db: Database, filter: Filter, words: string, { regex, timeoutMs = Infinity }: SearchOptions) {
  if (words.length > LONGEST_SEARCH) throw new HypError('a search can have 2,000 characters. Use fewer words.', 2)
  const store = candidatesOf(db, filter, Date.now() + timeoutMs)
  return { store, query: regex ? null : parseQuery(words, store.wordsStarting) }
}

interface Match {
  session: number
  hit(): SearchHit
}

type RankedMatch = Match & { rank: number }

function firstOfEachSession(matches: Iterable<Match>): Map<number, RankedMatch> {
  const firsts = new Map<number, RankedMatch>()
  for (const match of matches)
    if (!firsts.has(match.session)) firsts.set(match.session, { ...match, rank: firsts.size })
  return firsts
}

/** A command or a patch is also in the arguments of the call that ran it, which then adds nothing. */
function* oncePerCall(matches: Iterable<Match>): Generator<SearchHit> {
  const shown = new Set<string>()
  for (const match of matches) {
    const hit = match.hit()
    const call = `${hit.thread_id}\0${hit.turn_id}\0${hit.call_id}`
    if (hit.part_id === null && hit.call_id) shown.add(call)
    if (hit.kind !== 'tool_call' || !shown.has(call)) yield hit
  }
}

function* byPattern(store: Candidates, source: string, { all }: SearchOptions): Generator<Match> {
  const pattern = compilePattern(source, 'gim')
  const scans = (all ? [[...INDEXED, ...UNINDEXED], CONTEXT] : [INDEXED]).map(store.newest)
  for (const candidates of [store.titles, ...scans]) {
    for (const { session, readings, place } of candidates) {
      const text = readings().find((each) => each.search(pattern) >= 0)
      if (text !== undefined)
        yield { session, hit: () => ({ ...place(), ...snippetOf(text, [pattern], { isFolded: false }) }) }
    }
  }
}

const exactly = (term: Term) => [term.isPunctuated ? term.typed : term.words]
const alsoWithinWords = (term: Term) => [...exactly(term), term.typed]

function* byTerms(store: Candidates, query: Query, { all }: SearchOptions): Generator<Match> {
  const { groups } = query
  if (!groups.length) return
  const isIndexed = (group: Term[]) => group.every((term) => term.indexed)
  const expression = groups.filter(isIndexed).map((group) => `(${group.map((term) => term.indexed).join(' OR ')})`)
  const indexed = () => (expression.length ? store.ranked(expression.join(' AND ')) : store.newest(INDEXED))
  const punctuated = groups.filter((group) => group.some((term) => term.isPunctuated))
  let count = yield* matching(store.titles, query, groups, exactly)
  count += yield* matching(indexed(), query, punctuated, exactly)
  for (const kinds of all ? [UNINDEXED, CONTEXT] : [])
    count += yield* matching(store.newest(kinds), query, groups, alsoWithinWords)
  // Punctuation has to match, so that `C++` does not find every `c`. If that finds nothing, as `why?` may, the search
  // is repeated without it.
  const unindexed = groups.filter((group) => !isIndexed(group))
  if (!count && punctuated.length > unindexed.length)
    yield* matching(indexed(), query, unindexed, (term) => [term.words])
}

/** Checks the groups that the index has not, and the excluded terms. Returns how many candidates passed. */
function* matching(
  candidates: Iterable<Candidate>,
  { groups, excluded }: Query,
  unchecked: Term[][],
  patternsOf: (term: Term) => RegExp[],
): Generator<Match, number> {
  const hasAny = (folded: string, patterns: RegExp[]) => patterns.some((pattern) => folded.search(pattern) >= 0)
  const passes = (folded: string) =>
    unchecked.every((group) => hasAny(folded, group.flatMap(patternsOf))) && !hasAny(folded, excluded.flatMap(exactly))
  const shown = groups.flat().flatMap(patternsOf)
  let count = 0
  for (const { session, readings, place } of candidates) {
    const read = () => readings().find((each) => passes(fold(each)))
    if ((unchecked.length || excluded.length) && read() === undefined) continue
    count++
    yield { session, hit: () => ({ ...place(), ...snippetOf(read() ?? '', shown) }) }
  }
  return count
}
