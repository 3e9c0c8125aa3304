// Every decision on what may be kept or shared. It is pure: the facts come in, and a verdict goes out.
// llp/verdicts.md gives the reasons.
import {
  type FolderRecord,
  type Placed,
  type RestrictedClass,
  USAGE_POLICIES,
  type UsagePolicy,
} from '../records/index.ts'
import type { FolderFacts, FolderRule } from './facts.ts'
import { hashOfName } from './hashed-folders.ts'
import { comesAfter, earlier, isBehind, isNoLater, type Point, pointOf, type Start } from './order.ts'

/** The rules that are on no folder: `hyp ignore --session`, another machine's files, and a purge of a session's end. */
export const SESSION_RULE = 'session'
export const HOST_RULE = 'host'
export const PURGE_RULE = 'purge'

/** A rule that holds for a session from some point on. This is all that the store remembers of ignored work. */
export interface Restriction extends Start {
  /** The hash of a folder or of a pattern of remotes, or one of the words above. */
  rule: string
  class: RestrictedClass
}

export interface Reason extends Restriction {
  /** Set when the rule is on the disk today. */
  folderRule?: FolderRule
  /** Set when it was inherited: the thread that the session was forked from. */
  forkOf?: string
}

/** A folder that a session has worked in, or the remote of one, and since when. */
export interface Visit extends Start {
  path: string
  /** Only a tool call has reached into it. */
  ofTool?: boolean
  /** The store holds only its hash, because the text of that work is not kept. */
  isHashed?: boolean
}

/** The rows of a session that have to go. With `keepsUsage`, only their text and paths do. */
export type Erasure = { keepsUsage?: boolean } & (
  | { scope: 'all' }
  | { scope: 'before'; time: number }
  /** `time` is null where it cannot be compared with the times of other threads. */
  | { scope: 'since'; time: number | null; thread: number | null; position: number | null }
)

/** Folders that a record says a thread has worked in. */
export interface FolderEvidence extends Pick<FolderRecord, 'at' | 'fromNowOn' | 'ofTool'> {
  folders: (FolderFacts & { path: string })[]
  thread: number
  /** The position of its turn. Null if it names none. */
  position: number | null
  isLive: boolean
  isMainThread: boolean
  sessionBeganAt: number
  /** The work is older than what is kept. */
  isExpired?: boolean
}

/** What has just become known of a session, and may condemn rows that were stored without knowing it. */
export interface News {
  evidence?: FolderEvidence
  /** Work of the session that began at `at` turns out to lie where a purge at `purgedAt` took all there was. */
  underPurge?: { at: number; purgedAt: number }
  /** A rule that is on no folder. It removes nothing. */
  imposed?: Restriction
  /** Its source or its place there has just been found, or its source has just lost rows to late evidence. */
  ofSource?: boolean
  /** One of its visits stood for a repository, whose checkout has just been found. */
  located?: string
  /** A thread that passed for a session of its own has joined it, and brings these restrictions along. */
  joined?: { restrictions: Restriction[]; beganAt: number }
}

export interface SessionFacts extends News {
  salt: string
  isPurged: boolean
  /** The time of its latest stored row. */
  lastRowAt?: number | null
  remembered: Restriction[]
  visits: (Visit & FolderFacts)[]
  /** The sessions that it was forked from, and where. */
  sources: { threadId: string; fork: Point; verdict: Pick<Verdict, 'reasons' | 'doubts'> }[]
}

export interface Verdict {
  class: UsagePolicy
  isPurged: boolean
  reasons: Reason[]
  /** Whether nothing more of the session is kept. */
  isClosed: boolean
  /** Whether more of its text is kept. */
  keepsText: boolean
  /** No text is kept from these points on, since a rule may be hidden. Doubt is never remembered, and erases nothing. */
  doubts: Start[]
  /** Whether the session may be exported, synced or shown to a model. */
  mayShare: boolean
  erasures: Erasure[]
  /** What the store has to remember, so that the verdict outlives the folders. */
  newRestrictions: Restriction[]
  newVisits: Visit[]
}

const FROM_THE_BEGINNING = { since: 0, thread: null, position: null }

export function judge(facts: SessionFacts): Verdict {
  const { evidence, joined, visits, sources, underPurge } = facts
  const start = evidence ? startOf(evidence, visits) : FROM_THE_BEGINNING
  const stated = evidence?.folders.map((folder) => ({ ...folder, ...start, ofTool: evidence.ofTool })) ?? []
  const reasonsOf = ({ rules, since, thread, position }: Visit & FolderFacts): Reason[] =>
    rules.map((folderRule) => {
      const rule = hashOfName(facts.salt, folderRule.resolved)
      return { rule, class: folderRule.class, since, thread, position, folderRule }
    })

  const brought = joined?.restrictions.map((each) => ({ ...each, since: Math.max(each.since, joined.beganAt) })) ?? []
  const inherited = sources.flatMap(({ threadId, fork, verdict }) =>
    verdict.reasons
      .filter((reason) => comesAfter(fork, reason))
      .map((reason) => ({ ...reason, ...FROM_THE_BEGINNING, forkOf: threadId })),
  )
  const imposed = facts.imposed ? [facts.imposed] : []
  const known = [...facts.remembered, ...imposed, ...brought, ...visits.flatMap(reasonsOf), ...inherited]
  const reasons = earliestOfEach(
    [...known, ...stated.flatMap(reasonsOf)],
    (each) => `${each.folderRule?.kind} ${each.forkOf}`,
  )
  const inheritsDoubt = sources.some(({ fork, verdict }) => verdict.doubts.some((each) => comesAfter(fork, each)))
  const doubts = inheritsDoubt ? [FROM_THE_BEGINNING] : [...visits, ...stated].filter(isInDoubt)
  const isPurged = facts.isPurged || (underPurge !== undefined && underPurge.at <= underPurge.purgedAt)

  // A rule on a folder that the session was already judged by is a new rule. Deleting for that is the user's decision.
  // A visit whose text was never kept shows no such thing, so an earlier visit there still condemns the text after it.
  const unseen = (restricted: RestrictedClass) => {
    const judgedBy = restricted === 'usage-only' ? visits.filter(({ isHashed }) => !isHashed) : visits
    return stated.filter((folder) => !judgedBy.some(({ path }) => path === folder.path))
  }
  const lateStarts = (restricted: RestrictedClass): Start[] => {
    const isAsStrict = (each: Restriction) => rank(each.class) >= rank(restricted)
    const ofClass = (all: Restriction[]) => all.filter((each) => each.class === restricted)
    if (joined) return ofClass(known).filter(({ rule }) => rule !== SESSION_RULE)
    if (facts.ofSource) return ofClass(inherited).filter((reason) => !facts.remembered.some(covers(reason)))
    if (facts.located) {
      const foreseen = [...facts.remembered, ...visits.filter(({ path }) => path !== facts.located).flatMap(reasonsOf)]
      return ofClass(known).filter((each) => !foreseen.some(({ rule }) => rule === each.rule))
    }
    if (evidence?.fromNowOn && start.since) return []
    const inForce = known.filter((each) => isAsStrict(each) && comesAfter(pointOf(start), each))
    // Later rows show that the rules in force are newer than the work, so they kept nothing out on behalf of another.
    const hasLaterRows = (facts.lastRowAt ?? 0) > start.since
    const isForeseen = ({ rule }: Reason) => inForce.some((each) => !hasLaterRows || each.rule === rule)
    return ofClass(unseen(restricted).flatMap(reasonsOf)).filter((reason) => !isForeseen(reason))
  }
  const erasures = (['ignore', 'usage-only'] as const).flatMap((restricted) =>
    lateStarts(restricted).map((each) => erasureFrom(each, restricted, evidence)),
  )
  if (isPurged && (joined || !facts.isPurged)) erasures.push({ scope: 'all' })

  // A later rule has to find the session even when a symlink or a worktree is gone, so every name of a folder is kept.
  const classThere = classAt(pointOf(start), reasons)
  const isHashed = isPurged || rank(classThere) >= rank('usage-only') || doubts.length > 0 || evidence?.isExpired
  // The turn that closes a session may have read other folders too, and their rules still count once it is opened again.
  const wasClosed = classAt(pointOf(start), known) === 'ignore'
  const isBesideIgnored = ({ ofTool, rules }: Visit & FolderFacts) =>
    ofTool && !wasClosed && rules.every((rule) => rule.class !== 'ignore')
  const visited = classThere === 'ignore' ? stated.filter(isBesideIgnored) : stated
  const newVisits = visited.flatMap(({ path, names, ofTool }) =>
    [...new Set([path, ...names])].map((path) => ({ path, ...start, ofTool, isHashed })),
  )
  const strictestClass = strictest(reasons)
  return {
    class: strictestClass,
    isPurged,
    reasons,
    isClosed: isPurged || strictestClass === 'ignore',
    keepsText: !isPurged && rank(strictestClass) < rank('usage-only') && !doubts.length,
    doubts,
    mayShare: !isPurged && !reasons.length && !doubts.length,
    erasures,
    newRestrictions: earliestOfEach(reasons).filter((reason) => !facts.remembered.some(covers(reason))),
    newVisits: newVisits.filter((visit) => !visits.some(standsFor(visit))),
  }
}

/** The verdict on work in these folders that belongs to no session. */
export const judgeFolders = (folders: FolderFacts[]): Verdict =>
  judge({
    salt: '',
    isPurged: false,
    remembered: [],
    visits: folders.map((folder) => ({ ...folder, path: '', since: 0 })),
    sources: [],
  })

/** A folder that this user may not enter has shown nothing to the user's tools either. */
const isInDoubt = ({ doubt, ofTool }: Visit & FolderFacts) => doubt === 'error' || (doubt === 'denied' && !ofTool)

const rank = (policy: UsagePolicy) => USAGE_POLICIES.indexOf(policy)

const strictest = (reasons: Restriction[]): UsagePolicy =>
  USAGE_POLICIES.findLast((policy) => reasons.some((each) => each.class === policy)) ?? 'full'

const classAt = (point: Point, reasons: Restriction[]) => strictest(reasons.filter((each) => comesAfter(point, each)))

/** Whether a restriction makes `wanted` needless. */
export const covers = (wanted: Restriction) => (each: Restriction) =>
  each.rule === wanted.rule && each.class === wanted.class && isNoLater(each, wanted)

const standsFor = (wanted: Visit) => (each: Visit) =>
  each.path === wanted.path &&
  isNoLater(each, wanted) &&
  (wanted.ofTool || !each.ofTool) &&
  (wanted.isHashed || !each.isHashed)

function earliestOfEach(reasons: Reason[], variantOf = (_: Reason) => ''): Reason[] {
  const byKey = new Map<string, Reason>()
  for (const reason of reasons) {
    const key = `${reason.rule} ${reason.class} ${variantOf(reason)}`
    byKey.set(key, earlier(byKey.get(key) ?? reason, reason))
  }
  return [...byKey.values()]
}

/** The folder that a session opens in also speaks for any turns before it, whose folder was unknown. */
function startOf(evidence: FolderEvidence, visits: Visit[]): Start {
  const { at, thread, position, fromNowOn, ofTool, isMainThread, sessionBeganAt } = evidence
  const hasOpened = visits.some(({ since }) => since === 0)
  const opens = !hasOpened || (position === null && at <= sessionBeganAt)
  return opens && isMainThread && !fromNowOn && !ofTool ? FROM_THE_BEGINNING : { since: at, thread, position }
}

export function erasureFrom(start: Start, restricted: RestrictedClass, evidence?: FolderEvidence): Erasure {
  const { since, thread = null, position = null } = start
  const keepsUsage = restricted === 'usage-only'
  if (since === 0) return { scope: 'all', keepsUsage }
  // A request comes after all that is stored, whatever time it states.
  const isOutOfStep = evidence?.isLive && (since <= evidence.sessionBeganAt || isBehind(since, position ?? since))
  return { scope: 'since', time: isOutOfStep ? null : since, thread, position, keepsUsage }
}

export interface RowFacts extends Point, Pick<Placed, 'folderUnknown' | 'quotesOthers'> {
  isLive: boolean
  /** A title names a thread that is already stored, and lasts as long as that unless a purge takes it. */
  isTitle: boolean
  /** An earlier request may have carried it too, so it may be older than `at`. */
  isResent: boolean
  threadBeganAt: number
}

export interface Limits {
  /** Nothing from before these times is kept: by `hyp purge --before`, and by retention. */
  purgedBefore: number
  retainedFrom: number
  keepsTextOfUnknownFolder: boolean
}

/**
 * `usage_only` and `in_doubt` keep only ids, times, counts and labels. `unknown_folder` and `quotes_others` also keep the
 * details of the thread, but no text.
 */
export type Fate = 'kept' | 'ignored' | 'expired' | 'usage_only' | 'in_doubt' | 'unknown_folder' | 'quotes_others'

/** What a session's verdict means for one of its rows. */
export function fateOf(row: RowFacts, verdict: Verdict, limits: Limits): Fate {
  // Live traffic comes after all that is known.
  const point = row.isLive ? { at: null } : row
  const restricted = verdict.reasons.length ? classAt(point, verdict.reasons) : 'full'
  if (verdict.isPurged || restricted === 'ignore') return 'ignored'
  if (isExpired(row, limits)) return 'expired'
  if (restricted === 'usage-only') return 'usage_only'
  if (verdict.doubts.some((each) => comesAfter(point, each))) return 'in_doubt'
  if (row.quotesOthers) return 'quotes_others'
  return row.folderUnknown && !limits.keepsTextOfUnknownFolder ? 'unknown_folder' : 'kept'
}

/** For a row of a session, whose exchange alone has named these folders. It cannot be held back by itself, so it loses its text. */
export const fateBeside = (fate: Fate, own: Verdict): Fate =>
  own.isClosed ? 'ignored' : own.mayShare || fate === 'ignored' || fate === 'expired' ? fate : 'usage_only'

function isExpired(row: RowFacts, { purgedBefore, retainedFrom }: Limits): boolean {
  const horizon = Math.max(purgedBefore, retainedFrom)
  if (!horizon) return false
  if (row.isTitle) return (row.at ?? row.threadBeganAt) < purgedBefore
  // Resent history has no date. After a purge it may be the very text that was purged, even in a session that looks new.
  const mayBeOld = row.isResent && (purgedBefore > 0 || row.threadBeganAt < horizon)
  return mayBeOld || (row.at ?? row.threadBeganAt) < horizon
}
