// Which commits each turn's work went into.

import path from 'node:path'
import { type Database, getOrCompute, HypError, increment, listIn } from '../../base/index.ts'
import { placed } from '../../store/expressions.ts'
import { conditions, parameters } from '../conditions.ts'
import type { Filter } from '../filter.ts'
import { ROOT_TURN } from './authors.ts'
import { editsNamed, type LocatedEdit, locateEdits, pathsOf, type StoredEdit, storedEdits, withLines } from './edits.ts'
import { type Commit, Matches } from './match.ts'
import { type Project, Projects } from './projects.ts'

/** The number of a turn's lines that each commit was the first to hold. */
export type Shares = Map<Commit, number>

export interface TurnCommits {
  /** By the row id of the turn. */
  turns: Map<number, Shares>
  /** Why a repository could not be read. Its turns have no commit. */
  faults: string[]
}

/** For the sessions that have usage or edits within the filter. `folder` may hold a clone that no session ran in. */
export function commitsOfTurns(db: Database, filter: Filter, folder?: string): TurnCommits {
  const { since = 0, until = Number.MAX_SAFE_INTEGER } = filter
  const overlaps = 'coalesce(s.ended_at >= @since AND s.started_at < @until, 1)'
  const chosen = storedEdits(db, `${conditions(filter, {})} AND ${overlaps}`, {
    ...parameters(db, filter),
    since,
    until,
  })
  const projects = new Projects()
  const folders = new Set(chosen.flatMap((edit) => [path.dirname(edit.path), edit.repo ?? '']))
  for (const each of [...folders, ...checkoutsOf(db, chosen), ...(folder && chosen.length ? [folder] : [])])
    projects.addFolder(each)

  const found = { added: new Map<number, Shares>(), removed: new Map<number, Shares>() }
  const own = projects.all.length ? locateEdits(projects, chosen) : []
  // The edits of other sessions may have written the same lines.
  const all = own.length ? locateEdits(projects, editsNamed(db, pathsOf(own))) : []
  for (const project of projects.all) {
    const ofProject = (edits: LocatedEdit[]) => edits.filter((edit) => edit.project === project)
    try {
      matchProject(db, project, ofProject(own), ofProject(all), found)
    } catch (error) {
      if (!(error instanceof HypError)) throw error
      projects.faults.add(error.message)
    }
  }
  const turns = new Map([...found.removed, ...found.added])
  addTurnsWithoutEdits(db, chosen, turns)
  return { turns, faults: [...projects.faults] }
}

/** A session's own folder may be gone, while another session of its repository ran in one that is still there. */
function checkoutsOf(db: Database, edits: StoredEdit[]): string[] {
  const sql = 'SELECT DISTINCT cwd FROM session WHERE repo IN (SELECT value FROM json_each(?)) AND cwd IS NOT NULL'
  const repos = JSON.stringify([...new Set(edits.map(({ repo }) => repo))])
  return db.prepare<[string], string>(sql).pluck().all(repos)
}

function matchProject(
  db: Database,
  project: Project,
  own: LocatedEdit[],
  all: LocatedEdit[],
  found: Record<'added' | 'removed', Map<number, Shares>>,
): void {
  const since = own[0]?.at
  if (since === undefined) return
  const paths = new Set(pathsOf(own))
  const commits = new Map<string | null, Commit>()
  for (const git of project.clones.toSorted((a, b) => +a.isShallow - +b.isShallow)) {
    for (const commit of git.logOfBranches([...paths, ...git.otherNames([...paths], since)], since)) {
      // The oldest commit of a shallow clone seems to add all that came before it.
      const isCut = git.isShallow && !commit.hasParent
      if (!commits.has(commit.hash)) commits.set(commit.hash, isCut ? { ...commit, hash: null } : commit)
    }
  }
  const competing = all.filter((edit) => edit.at >= since && paths.has(edit.path))
  const edits = withLines(db, competing)
  const matches = new Matches(edits, [...commits.values()], (file) => !project.has(file))
  for (const edit of edits) {
    const holders = matches.holdersOf(edit)
    const addsLines = edit.hunks.some(({ after }) => after.some((line) => line.isChanged))
    const [turns, held] = addsLines ? [found.added, holders] : [found.removed, [matches.removerOf(edit)]]
    for (const commit of held) {
      if (edit.turn === null || !commit?.hash) continue
      const shares = getOrCompute(turns, edit.turn, (): Shares => new Map())
      increment(shares, commit)
    }
  }
}

interface Turn {
  id: number
  session: number
  root: number | null
  startedAt: number | null
}

/** Such a turn prepared the next one that has an edit. A subagent's goes with the turn that it worked for. */
function addTurnsWithoutEdits(db: Database, edits: StoredEdit[], turns: Map<number, Shares>): void {
  const editing = new Set(edits.map(({ turn }) => turn))
  const bySession = new Map<number, StoredEdit[]>()
  for (const edit of edits) listIn(bySession, edit.session).push(edit)
  const sql = `SELECT n.id, t.session, ${ROOT_TURN} AS root, coalesce(n.started_at, n.position) AS startedAt
    FROM (SELECT thread, id AS turn FROM turn) x ${placed('x')}
    WHERE t.session IN (SELECT value FROM json_each(?)) ORDER BY startedAt DESC`
  const next = new Map<number, number | null>()
  for (const { id, session, root, startedAt } of db.prepare<[string], Turn>(sql).all(`[${[...bySession.keys()]}]`)) {
    const earlier = bySession.get(session) ?? []
    while ((earlier.at(-1)?.at ?? -1) >= (startedAt ?? 0)) next.set(session, earlier.pop()?.turn ?? null)
    const owner = root !== null && editing.has(root) ? root : next.get(session)
    const shares = !editing.has(id) && owner && turns.get(owner)
    if (shares) turns.set(id, shares)
  }
}

export interface CommitRow {
  commit: string
  subject: string
}

/** The commits that hold a session's edits, the oldest first. */
export function commitsOfSession(db: Database, sessionId: string, folder?: string): CommitRow[] {
  const sql =
    'SELECT n.id FROM turn n JOIN thread t ON t.id = n.thread JOIN session s ON s.id = t.session WHERE s.session_id = ?'
  const { turns } = commitsOfTurns(db, { session: sessionId }, folder)
  const own = db.prepare<[string], number>(sql).pluck().all(sessionId)
  const commits = [...new Set(own.flatMap((turn) => [...(turns.get(turn)?.keys() ?? [])]))]
  return commits
    .sort((a, b) => a.authoredAt - b.authoredAt)
    .map(({ hash, subject }) => ({ commit: hash as string, subject }))
}
