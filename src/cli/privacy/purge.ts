import type { Command } from 'commander'
import { catchUp } from '../../backfill/catch-up.ts'
import { askUnechoed, collect, confirm, HypError, plural } from '../../base/index.ts'
import type { Host } from '../../plugin.ts'
import { typedFolder } from '../../policy/paths.ts'
import { loadRedaction } from '../../policy/redaction.ts'
import { clientFilesWith } from '../../privacy/client-files.ts'
import { sessionsIn } from '../../privacy/controls.ts'
import { type PurgePlan, type PurgeTarget, planPurge, purge, totalRows } from '../../privacy/purge.ts'
import { findSession } from '../../query/ids.ts'
import { parseTime } from '../../query/times.ts'
import type { SessionSummary } from '../../store/reader.ts'
import { Store } from '../../store/store.ts'
import { say } from '../output/terminal.ts'
import { describeRows } from './coverage.ts'

interface Options {
  session?: string[]
  folder?: string[]
  /** True when it is given without a text. */
  match?: string[] | true
  ignored?: boolean
  before?: string
  all?: boolean
  dryRun?: boolean
  yes?: boolean
}

const SELECTORS = ['session', 'folder', 'match', 'ignored', 'before', 'all'] as const
const LISTED = 10
/** A shorter text would take pieces out of ordinary words, for good. */
const SHORTEST_MATCH = 4
/** Less than this beside a marker, as in `password=`, is in other texts too. */
const SHORTEST_REST = 16

const collectText = (text: string, all: Options['match']) => collect(text, Array.isArray(all) ? all : [])

export default function (command: Command, host: Host): void {
  command
    .option('--session <id>', 'one session, with its subagents', collect)
    .option('--folder <path>', 'every session that worked in this folder or below it', collect)
    .option('--match [text]', 'only this text, wherever it is; asked for when left out', collectText)
    .option('--ignored', 'all that was stored before the rule that now ignores it')
    .option('--before <when>', 'all rows from before a date, or older than a span such as 90d')
    .option('--all', 'everything')
    .option('--dry-run', 'show what would be deleted, and stop')
    .option('-y, --yes', 'do not ask')
    .action(async (options: Options) => {
      if (SELECTORS.filter((name) => options[name] !== undefined).length !== 1) {
        throw new HypError(`give exactly one of ${SELECTORS.map((name) => `--${name}`).join(', ')}.`, 2)
      }
      if (options.folder?.includes('') || options.before?.trim() === '')
        throw new HypError('the value is empty. Nothing was deleted.', 2)
      const before = options.before === undefined ? undefined : cutOffOf(options.before)
      const texts = options.match && (await textsOf(options.match))
      // The preview should show what the next report would.
      await catchUp(host)
      const work = (store: Store) => (texts ? purgeTexts(store, options, texts) : purgeRows(store, options, before))
      await Store.use(host, work, { partitions: 'erased' })
    })
}

async function textsOf(match: string[] | true): Promise<string[]> {
  const texts = (match === true ? [await askUnechoed('Text to purge (not shown): ')] : match).map((text) => text.trim())
  if (texts.every((text) => text.length >= SHORTEST_MATCH)) return texts
  throw new HypError(`give a text of ${SHORTEST_MATCH} characters or more. Nothing was deleted.`, 2)
}

function cutOffOf(text: string): number {
  if (/^\d+ ?m$/i.test(text.trim()))
    throw new HypError(`--before ${text} could mean minutes or months. Give a date, or an age such as 3mo or 30min.`, 2)
  return parseTime('--before', text)
}

function targetOf({ db }: Store, { session, folder, all }: Options, before: number | undefined): PurgeTarget {
  if (before !== undefined) return { before }
  if (folder) return { folders: folder.map(typedFolder) }
  if (!session) return all ? 'all' : 'ignored'
  const find = (id: string) => {
    const found = findSession(db, id)
    if (found) return found.id
    throw new HypError(`no session matches '${id}'. 'hyp sessions' lists them; 'hyp ignore --session' keeps one out.`)
  }
  return { sessions: session.map(find) }
}

async function purgeRows(store: Store, options: Options, before: number | undefined): Promise<void> {
  const target = targetOf(store, options, before)
  const plan = await planPurge(store, target)
  const isEmpty = !plan.rows.sessions && !totalRows(plan.rows)
  if (before !== undefined) say(`The cut-off is ${new Date(before).toISOString()}.`)
  say(isEmpty ? 'No stored rows match.' : `This deletes ${describeRows(plan.rows)}, for good.`)
  listSessions(plan.sessions.map((session) => store.describeSession(session)))
  if (options.folder) sayToolVisits(store, options.folder.map(typedFolder), plan)
  const coversLaterImports = !options.session && !options.ignored
  if (coversLaterImports) say('Such work that is not imported yet will be refused too.')
  if (!(await agrees(plan, options, isEmpty && !coversLaterImports))) return

  const forks = await purge(store, plan)
  if (!isEmpty) say("Deleted. The client's own files are untouched, and hyp will not import this again.")
  if (forks.length)
    say(`These forks survive, and may quote what was deleted:\n${forks.map((id) => `  ${id}`).join('\n')}`)
}

function sayToolVisits(store: Store, folders: string[], plan: PurgePlan): void {
  const taken = new Set(plan.sessions)
  const visitors = new Set(folders.flatMap((folder) => sessionsIn(store, folder, { withTools: true })))
  const { sessions } = store.purger.rowsOf([...visitors].filter((session) => !taken.has(session)))
  if (!sessions) return
  say(`This leaves ${plural(sessions, 'session')} that worked elsewhere, and whose tools reached into the folder.`)
  say("To delete those turns and all after them, run 'hyp ignore --exact' on it, and then 'hyp purge --ignored'.")
}

async function purgeTexts(store: Store, options: Options, texts: string[]): Promise<void> {
  // Redaction may have changed a part of the text before it was stored.
  const redact = await loadRedaction(store.context.config.privacy)
  const asStored = texts
    .map(redact)
    .filter((text) => text.replace(/\[REDACTED:[\w-]+\]/g, '').trim().length >= SHORTEST_REST)
  const plan = await planPurge(store, { texts: [...texts, ...asStored] })
  say(`This takes the text out of ${plural(plan.sessions.length, 'session')}, and out of all that is recorded later.`)
  listSessions(plan.sessions.map((session) => store.describeSession(session)))
  if (await agrees(plan, options, false)) {
    await purge(store, plan)
    say('Done. Their other text and their cost stay.')
  }
  const files = await clientFilesWith(store, texts)
  if (files.length) say(`The client's own files still have it:\n${files.map((file) => `  ${file}`).join('\n')}`)
}

/** Returns false for a dry run, and throws if the user says no. */
async function agrees({ strayPartitions, damagedCopies }: PurgePlan, options: Options, isEmpty: boolean) {
  if (strayPartitions.length)
    say(`This deletes ${plural(strayPartitions.length, 'partition')} that the database does not know.`)
  for (const folder of damagedCopies) say(`This deletes all of the damaged store in ${folder}.`)
  if (options.dryRun) return false
  const isHarmless = isEmpty && !strayPartitions.length && !damagedCopies.length
  if (options.yes || isHarmless || (await confirm('Go ahead?'))) return true
  throw new HypError('nothing was deleted.')
}

function listSessions(sessions: SessionSummary[]): void {
  const kept = sessions.filter(({ isKept }) => isKept).sort((a, b) => (b.startedAt ?? 0) - (a.startedAt ?? 0))
  for (const { sessionId, startedAt, cwd } of kept.slice(0, LISTED)) {
    say(`  ${sessionId}  ${startedAt ? new Date(startedAt).toISOString().slice(0, 10) : ''}  ${cwd ?? ''}`.trimEnd())
  }
  if (kept.length > LISTED) say(`  and ${kept.length - LISTED} more`)
}
