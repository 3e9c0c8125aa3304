// What the report commands share: opening the history, and printing rows in the chosen format with their notes.
import { openHistory } from '../../backfill/catch-up.ts'
import { type Database, markdownText, oneLine, plural, printable, withCommas } from '../../base/index.ts'
import type { Host } from '../../plugin.ts'
import { isEmpty } from '../../query/contents.ts'
import { duration, money, percent, windowLength } from '../../query/figures.ts'
import type { Filter } from '../../query/filter.ts'
import { idShortener } from '../../query/ids.ts'
import { otherPeopleNotes } from '../../query/other-people.ts'
import type { Cell, Rows } from '../../query/rows.ts'
import { unknownNames } from '../../query/unknown-names.ts'
import type { Totals } from '../../query/usage.ts'
import { clockTime, type Zone, zoneOf } from '../../query/zone.ts'
import { type Format, formatLines } from '../output/formats.ts'
import type { ColumnStyle } from '../output/table.ts'
import { currentScreen, type Screen, writeLines } from '../output/terminal.ts'
import { wrap } from '../output/width.ts'
import { filterOf, type ReportOptions } from './options.ts'

export interface ReportContext<Formats = Format> {
  db: Database
  format: Formats
  filter: Filter
  zone: Zone
  screen: Screen
}

type Column<Row> = keyof Row & string

export interface Report<Row> {
  rows: Row[]
  /** A last row for a person, such as a total. */
  footer?: Row
  /** In JSON and CSV. */
  columns: Column<Row>[]
  /** In a table and in Markdown. The same as `columns` by default. */
  shown?: Column<Row>[]
  /** Left out when the screen is narrow, the first one first. */
  optional?: Column<Row>[]
  styles?: Record<string, ColumnStyle>
  /** For a person, when there are no rows. */
  empty: string
  /** For a person, below the rows. */
  notes?: string[]
  /** More rows exist: how many in all, if that is known. */
  total?: number | 'more'
}

export const NO_HISTORY = `There is no history yet. Run 'hyp backfill' to import what your client has kept, or 'hyp setup' to also record from now on.`

export const isForPeople = (format: string): boolean => format === 'table' || format === 'md'

/** They go to stderr, so that they reach a person whatever the format. */
export function printNotes(notes: string[]): void {
  for (const note of notes) console.error(printable(`hyp: ${oneLine(note)}`))
}

/** A report on one thing, or on this machine alone, sets `spansPeople` to false. */
export async function openContext<Formats>(
  host: Host,
  options: ReportOptions<Formats>,
  { spansPeople = true } = {},
): Promise<ReportContext<Formats>> {
  const filter = filterOf(host, options)
  const db = await openHistory(host, options)
  printNotes(unknownNames(db, filter))
  if (spansPeople) printNotes(otherPeopleNotes(db, filter))
  return { db, format: options.format, filter, zone: zoneOf(filter.tz), screen: currentScreen() }
}

export const toRows = <Row>(rows: Row[], columns: readonly Column<Row>[]): Rows => ({
  columns: [...columns],
  rows: rows.map((row) => columns.map((column) => (row[column] ?? null) as Cell)),
})

export const noteLines = (notes: string[], screen: Screen): string[] =>
  notes.flatMap((note) => wrap(oneLine(note), screen.width)).map((line) => screen.paint('dim', line))

/** Says how the filter's times were read. */
export function spanNotes({ filter: { since, until }, zone }: ReportContext): string[] {
  const ends = [
    since !== undefined && `from ${clockTime(since, zone)}`,
    until !== undefined && `until ${clockTime(until, zone)}`,
  ]
  return ends.some(Boolean) ? [`Span: ${ends.filter(Boolean).join(' ')}.`] : []
}

export function* reportLines<Row>(context: ReportContext, report: Report<Row>): Generator<string> {
  const { db, format, zone, screen } = context
  const { rows, total = 0 } = report
  const ofAll = total === 'more' ? '' : ` of ${withCommas(total)}`
  const isCut = total === 'more' || total > rows.length
  const cut = isCut ? [`Showing the first ${withCommas(rows.length)}${ofAll}. --limit 0 shows all.`] : []
  if (!isForPeople(format)) {
    printNotes(cut)
    return yield* formatLines(toRows(rows, report.columns), format, screen)
  }
  if (!rows.length)
    return yield* wrap(isEmpty(db) ? NO_HISTORY : [report.empty, ...spanNotes(context)].join(' '), screen.width)
  const styles = columnStyles(db, zone)
  const style = (column: string) => ({ absent: '-', ...styles[column], ...report.styles?.[column] })
  const shown = toRows(
    (report.footer ? [...rows, report.footer] : rows).map(markUnpriced),
    report.shown ?? report.columns,
  )
  yield* formatLines(shown, format, screen, { style, optional: report.optional })
  const notes = [...spanNotes(context), ...cut, ...(report.notes ?? [])]
  if (notes.length) yield* ['', ...(format === 'md' ? notes.map(markdownText) : noteLines(notes, screen))]
}

/** The column of unpriced tokens may not be shown, so the cost itself says that it is incomplete. */
function markUnpriced<Row>(row: Row): Row {
  const totals = row as Totals
  return totals.unpriced_tokens ? { ...row, cost_usd: costOf(totals) } : row
}

export const costOf = ({ cost_usd, unpriced_tokens }: Totals): string =>
  cost_usd === null ? 'unpriced' : `${unpriced_tokens ? '≥' : ''}${money(cost_usd)}`

export const printReport = <Row>(context: ReportContext, report: Report<Row>): Promise<void> =>
  writeLines(reportLines(context, report))

/** What a reader has to know about a sum of costs. */
export function costNotes(rows: Totals[]): string[] {
  const sum = (column: keyof Totals) => rows.reduce((total, row) => total + (row[column] ?? 0), 0)
  const [unpriced, subscription] = [sum('unpriced_tokens'), sum('subscription_tokens')]
  return [
    unpriced > 0 &&
      `The cost leaves out ${plural(unpriced, 'unpriced token')}. 'hyp config --help' says how to add a price.`,
    subscription > 0 && 'The cost of subscription use is an API-equivalent estimate.',
  ].filter((note) => note !== false)
}

/** How each column looks in a table or in Markdown, whichever report it is in. */
function columnStyles(db: Database, zone: Zone): Record<string, ColumnStyle> {
  const shorten = idShortener(db)
  const uncut = (heading: string, show: ColumnStyle['show']): ColumnStyle => ({ heading, cut: 'never', show })
  const figure = (heading: string, show: (value: number) => string = withCommas) =>
    uncut(heading, (cell) => show(Number(cell)))
  const time = (heading: string) => uncut(heading, (cell) => clockTime(Date.parse(`${cell}`), zone))
  const id = (heading: string) => uncut(heading, (cell) => shorten(`${cell}`))
  return {
    session: id('session'),
    session_id: id('session'),
    thread_id: id('thread'),
    exchange_id: id('exchange'),
    commit: uncut('commit', (cell) => `${cell}`.slice(0, 12)),
    subject: { least: 24 },
    created_at: time('time'),
    started_at: time('started'),
    ended_at: time('last active'),
    resets_at: time('resets'),
    last_failed_at: time('last failed'),
    responses: figure('responses'),
    tokens: figure('tokens'),
    input_tokens: figure('input'),
    cached_tokens: figure('cached'),
    output_tokens: figure('output'),
    reasoning_tokens: figure('reasoning'),
    unpriced_tokens: figure('unpriced'),
    cache_hit_rate: figure('hit rate', percent),
    cost_usd: {
      ...uncut('cost', (cell) => (typeof cell === 'string' ? cell : money(Number(cell)))),
      numeric: true,
      essential: true,
    },
    input_cost_usd: figure('$ input', money),
    cache_cost_usd: figure('$ cache', money),
    output_cost_usd: figure('$ output', money),
    billed_cost_usd: figure('billed', money),
    subscription_cost_usd: figure('subscription', money),
    expected_percent: figure('expected', (expected) => percent(expected / 100)),
    runs_out_at: time('runs out'),
    calls: figure('calls'),
    failures: figure('failures'),
    failure_rate: figure('rate', percent),
    duration_ms: figure('took', duration),
    exit_code: { heading: 'exit' },
    window_minutes: figure('window', windowLength),
    used_percent: figure('used', (used) => percent(used / 100)),
    added_percent: figure('added', (added) => percent(added / 100)),
    limit_id: { heading: 'limit' },
    client_name: { heading: 'client' },
    model: { least: 18 },
    title: { least: 24, essential: true },
    prompt: { least: 24, essential: true },
    folder: { cut: 'start', least: 20 },
    command: { least: 30 },
    repo: { cut: 'start' },
    path: { cut: 'start', least: 20 },
  }
}
