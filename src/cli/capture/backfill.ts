import fs from 'node:fs'
import type { Command } from 'commander'
import { type BackfillOptions, backfill, dryRunBackfill, type Summary } from '../../backfill/backfill.ts'
import { configuredRoots, namedRoot, rootsInUse } from '../../backfill/roots.ts'
import { collect, expandHome, HypError, increment, isFolder, manualPage, plural, printable } from '../../base/index.ts'
import type { Host } from '../../plugin.ts'
import { enforcePolicy } from '../../privacy/enforce.ts'
import { age, spend } from '../../query/figures.ts'
import { localFilter, parseFilter } from '../../query/filter.ts'
import { totalUsage } from '../../query/usage.ts'
import type { Problem } from '../../records/index.ts'
import type { Root } from '../../store/cursors.ts'
import { StoreReader } from '../../store/reader.ts'
import { Store } from '../../store/store.ts'
import { showBytes } from '../output/terminal.ts'

interface Options {
  from?: string[]
  host?: string
  since?: string
  dryRun?: boolean
  force?: boolean
  json?: boolean
}

const LINES_NAMED_PER_FILE = 10

export default function (command: Command, host: Host): void {
  command
    .argument(
      '[sources...]',
      `the clients whose files to read (default: all that are in use, or ${host.plugins.defaultClient} with --from or --json)`,
    )
    .option('--from <dir>', 'read this folder instead of the configured ones (repeatable)', collect)
    .option('--host <name>', 'the machine that the --from folders were copied from')
    .option('--since <when>', 'only sessions that were active since a date, or a span such as 7d')
    .option('--dry-run', 'say what would be imported, and write nothing')
    .option('--force', 'read every file again')
    .option('--json', 'print the summary as JSON')
    .action(async (given: string[], options: Options) => {
      if (given.length > 1 && (options.from || options.json))
        throw new HypError('--from and --json take one source. Run the command once for each.', 2)
      const names = given.length ? given : await defaultSources(host, options)
      for (const [index, each] of names.entries()) {
        if (names.length > 1) console.log(printable(`${index ? '\n' : ''}${each}:`))
        await run(host, each, options, index === 0)
      }
    })
}

/** Those in use that have files. It names the ones that have files and were never asked for, and leaves them alone. */
async function defaultSources(host: Host, { from, json }: Options): Promise<string[]> {
  const { defaultClient } = host.plugins
  // A folder holds one client's files, and the JSON is one summary.
  if (from || json) return [defaultClient]
  const imported = StoreReader.read(host.home, ({ cursors }) => cursors.roots())
  const roots = (await rootsInUse(host, imported)).map(({ root }) => root)
  const names = new Set(roots.filter(({ path }) => fs.existsSync(path)).map(({ source }) => source))
  for (const { name, source } of await host.plugins.sources()) {
    if (!names.has(name) && fs.existsSync(source.defaultRoot))
      console.error(printable(`hyp: ${source.defaultRoot} is not read. To import it, run 'hyp backfill ${name}'.`))
  }
  return names.size ? [...names] : [defaultClient]
}

/** The sources share their counters of problems, so only the first may reset them. */
async function run(host: Host, name: string, options: Options, isFirst: boolean): Promise<void> {
  const sources = await host.plugins.sources()
  const named = sources.find((each) => each.name.toLowerCase() === name.toLowerCase())
  if (!named)
    throw new HypError(`there is no source '${name}'. Choose from: ${sources.map((each) => each.name).join(', ')}.`, 2)
  const { source } = named
  if (options.host && !options.from)
    throw new HypError('--host needs --from. For a configured folder, set its host in the config.', 2)

  const since = parseFilter({ since: options.since }).since
  const roots = options.from
    ? namedRoots(host, named.name, options)
    : configuredRoots(host.config, named.name, source.defaultRoot)
  for (const { path } of roots.filter(({ path }) => !fs.existsSync(path))) {
    console.error(printable(`hyp: ${path} does not exist. Name the right folder with --from, or in the config.`))
  }
  const bar = new ProgressBar()
  const settings: BackfillOptions = {
    ...options,
    since,
    isComplete: !options.from && isFirst,
    onProgress: (done, total) => bar.update(done, total),
    onProblem: problemPrinter(bar),
  }
  const importAll = async (store: Store) => {
    const summary = await backfill(store, source, roots, { ...settings, recent: spendPrinter(store, named.name, bar) })
    bar.show('Writing partitions…')
    enforcePolicy(store)
    return summary
  }
  try {
    const summary = await (options.dryRun ? dryRunBackfill(host, source, roots, settings) : Store.use(host, importAll))
    bar.show('')
    console.log(options.json ? JSON.stringify(summary, null, 2) : printable(describe(summary)))
    if (options.from && summary.files.damaged && !summary.rows?.threads) {
      const others = sources.filter((each) => each !== named).map((each) => `'hyp backfill ${each.name} --from'`)
      if (others.length)
        console.error(printable(`hyp: if these are another client's files, use ${others.join(' or ')}.`))
    }
  } finally {
    bar.show('')
  }
}

function namedRoots({ config, home }: Host, source: string, { from = [], host }: Options): Root[] {
  const folders = from.map((dir) => expandHome(dir))
  const missing = folders.find((dir) => !isFolder(dir))
  if (missing !== undefined)
    throw new HypError(`--from ${missing} is no folder. Name the one that holds the client's history.`, 2)
  const imported = StoreReader.read(home, ({ cursors }) => cursors.roots())
  const roots = folders.map((path) => namedRoot(config, imported, { source, path, host }))
  return [...new Map(roots.map((root) => [root.path, root])).values()]
}

/** Only this source's sessions count, because another may not have been imported yet. */
function spendPrinter({ db, context }: Store, client: string, bar: ProgressBar): BackfillOptions['recent'] {
  const [today, week] = [parseFilter({ since: 'today', client }), parseFilter({ since: 'this week', client })]
  const spent = (filter: typeof week) => {
    const total = totalUsage(db, localFilter(context, filter))
    const unpriced = total.unpriced_tokens ? `, and ${plural(total.unpriced_tokens, 'unpriced token')}` : ''
    return spend(total) + unpriced
  }
  return {
    since: week.since ?? 0,
    onRead() {
      bar.show('')
      console.error(
        printable(`Spent with ${client} today: ${spent(today)}\nSpent with ${client} this week: ${spent(week)}`),
      )
    },
  }
}

const EXPLANATIONS: Record<Exclude<Problem['kind'], 'unknown_type'>, string> = {
  damaged: 'skipped a damaged line',
  oversized: `skipped a line that is over the size limit, or is JSON too deep or too wide (see ${manualPage('limits.md')})`,
  no_header: 'skipped the file, since its first line names no thread (it has to be UTF-8 JSON Lines, with LF or CRLF)',
  unreadable: 'could not read all of it',
}

function problemPrinter(bar: ProgressBar) {
  const counts = new Map<string, number>()
  return (file: string, { kind, line, detail }: Problem) => {
    if (kind === 'unknown_type') return
    const count = increment(counts, file)
    if (count > LINES_NAMED_PER_FILE + 1) return
    bar.show('')
    const what = count > LINES_NAMED_PER_FILE ? 'more lines are damaged, and only counted' : EXPLANATIONS[kind]
    console.error(printable(`hyp: ${file}${line ? `:${line}` : ''}: ${what}${detail ? ` (${detail})` : ''}`))
  }
}

function describe({ dry_run, roots, files, rows, damaged_lines, unknown_types }: Summary): string {
  const types = Object.entries(unknown_types).map(([name, count]) => `${name} (${count})`)
  const counts = [
    `${files.new} new, ${files.updated} updated, ${files.unchanged} unchanged, ${files.ignored} ignored`,
    `${files.without_folder} without a folder, ${files.damaged} damaged`,
    files.unreadable && `${files.unreadable} unreadable`,
    files.too_old && `${files.too_old} before --since`,
  ]
  const lines = [
    dry_run && 'Dry run: nothing was written.',
    `Files: ${counts.filter(Boolean).join(', ')}.`,
    rows &&
      `Added ${plural(rows.threads, 'thread')}, ${plural(rows.messages, 'message')} and ${plural(rows.responses, 'response')}.`,
    !Object.values(files).some(Boolean) && `No files were found in ${roots.join(', ')}.`,
    damaged_lines && `Skipped ${plural(damaged_lines, 'line')} that could not be read.`,
    `Unknown record types: ${types.join(', ') || 'none'}.`,
    files.without_folder &&
      `A session whose folder is unknown, or cannot be checked for markers, keeps its usage but no text. 'hyp policy explain ID' says which. To keep the text of an unknown folder, set unknown_cwd = "record" under [privacy], and use --force.`,
  ]
  return lines.filter(Boolean).join('\n')
}

const REDRAW_MS = 100
const WIDTH = 24

export function progressLine(done: number, total: number, elapsedMs: number): string {
  const share = total ? Math.min(1, done / total) : 1
  const filled = Math.round(share * WIDTH)
  // The first bytes also pay for starting up, so an estimate from them would be many times too long.
  const left = share >= 0.02 ? `, ${age((elapsedMs * (1 - share)) / share)} left` : ''
  return `${'█'.repeat(filled)}${'░'.repeat(WIDTH - filled)} ${Math.floor(share * 100)}% ${showBytes(done)} of ${showBytes(total)}${left}`
}

/** Draws on stderr, and only on a terminal. */
export class ProgressBar {
  readonly #startedAt = Date.now()
  #drawnAt = 0

  update(done: number, total: number): void {
    if (Date.now() - this.#drawnAt < REDRAW_MS) return
    this.#drawnAt = Date.now()
    this.show(progressLine(done, total, this.#drawnAt - this.#startedAt))
  }

  /** An empty text clears the line. */
  show(text: string): void {
    if (process.stderr.isTTY) process.stderr.write(`\r${text.slice(0, (process.stderr.columns || 80) - 1)}\x1b[K`)
  }
}
