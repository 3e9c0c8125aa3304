// The one way into the store, for both lanes and for imports: records are judged, then redacted, then written.
import path from 'node:path'
import { codeOf, DAY_MS } from '../base/index.ts'
import type { FolderFacts, FolderReader } from '../policy/facts.ts'
import type { Fate, Limits, RowFacts, Verdict } from '../policy/judge.ts'
import { fateBeside, fateOf, HOST_RULE, judgeFolders } from '../policy/judge.ts'
import { isBehind, type Point } from '../policy/order.ts'
import type { FolderRecord, ItemRecord, Lane, ThreadRecord } from '../records/index.ts'
import { FIELDS_OF_RECORD } from '../store/columns.ts'
import type { Thread } from '../store/lineage.ts'
import type { Purge } from '../store/policy-tables.ts'
import type { Rereading } from '../store/rereading.ts'
import type { Store } from '../store/store.ts'
import type { Transaction } from '../store/transaction.ts'
import { Copies } from './copies.ts'
import { Enforcer } from './enforcer.ts'
import { asOfHorizon } from './expired-thread.ts'
import type { IngestRecord, RowRecord } from './path-evidence.ts'
import type { Redactor } from './redactor.ts'
import { Sequence } from './sequence.ts'

export interface Origin {
  lane: Lane
  /** The machine that the work was done on, if not this one. */
  host?: string
  /** The records are another store's rows, from `hyp import`. */
  isImport?: boolean
  policy?: 'full' | 'local-only'
  /** For a dry run: records are judged, and no row is written. */
  judgeOnly?: boolean
  /** For an import of files: when it began. */
  importBeganAt?: number
  /** For an exchange: when its request came, and how many purges there had been by then, if that could be read. */
  request?: { startedAt: number; purgeCount: number | undefined; opensThread: boolean }
}

/** What became of some records: the rows that are new, and how many records lost their text or were not kept. */
export interface Outcomes {
  added: Transaction['added']
  dropped: Record<Exclude<Fate, 'kept'>, number>
  /** The errors of the rows that were not valid. Each cost only itself. */
  faults: unknown[]
}

export interface IngestTools {
  origin: Origin
  /** The reader that `gatherFacts` was given. */
  folders: FolderReader
  redactor: Redactor
}

/** Stores all that `work` hands over and that may be kept, or throws and stores nothing. */
export function ingest<Result>(store: Store, tools: IngestTools, work: (ingest: Ingest) => Result): Result {
  const { origin, folders } = tools
  const result = store.write({ ...origin, repoOf: folders.repoOf }, (each) => work(new Ingest(store, each, tools)))
  folders.firstCheckouts.clear()
  if (!origin.judgeOnly) folders.checkouts.save()
  return result
}

/** Whether an error comes from the records themselves, and so would come again on every try. */
export const isFaultOfRecord = (error: unknown): boolean =>
  error instanceof TypeError ||
  error instanceof RangeError ||
  /^SQLITE_(CONSTRAINT|TOOBIG|MISMATCH)/.test(codeOf(error))

/**
 * A purge covers a request that was under way, whatever the clock says. One that seems to lie in the future was made before
 * the clock was set back, and does not cover a thread that has just begun.
 */
function purgesFor({ request }: Origin, purges: Purge[]): Purge[] {
  if (request?.purgeCount === undefined) return purges
  const earlier = purges.slice(0, request.purgeCount).filter(({ at }) => at < request.startedAt || !request.opensThread)
  return [...earlier, ...purges.slice(request.purgeCount).map((purge) => ({ ...purge, at: Infinity }))]
}

/** An instance lasts for one transaction. */
export class Ingest {
  readonly transaction: Transaction
  readonly #origin: Origin
  readonly #folders: FolderReader
  readonly #redactor: Redactor
  readonly #enforcer: Enforcer
  readonly #copies: Copies
  readonly #limits: Limits
  /** Rows with no thread have no tombstone, so a purge of everything refuses them by their time. */
  readonly #threadlessLimits: Limits
  /** Nothing from before this time is kept. */
  readonly #horizon: number
  readonly #keepsRaw: boolean
  /** The details of threads that began too long ago to be kept. They are stored only along with a later row. */
  readonly #expiredThreads = new Map<Thread, ThreadRecord>()
  readonly #threadlessFolders: (FolderFacts & Pick<FolderRecord, 'ofTool'>)[] = []
  /** Notes what becomes of the records that are being applied. */
  #rereading: Rereading | undefined

  constructor(store: Store, transaction: Transaction, { origin, folders, redactor }: IngestTools) {
    const { retention_days, unknown_cwd, raw_days, raw_megabytes } = store.context.config.privacy
    this.transaction = transaction
    this.#origin = origin
    this.#folders = folders
    this.#redactor = redactor
    redactor.addPurgedTexts(store.policy)
    const purges = purgesFor(origin, store.policy.purges())
    const holdsSecret = (folder: string) => redactor.text(folder) !== folder
    this.#enforcer = new Enforcer(store.policy, folders, transaction, { purges, holdsSecret })
    this.#keepsRaw = raw_days > 0 && raw_megabytes > 0
    const { purgedBefore } = store.policy
    const retainedFrom = retention_days && Date.now() - retention_days * DAY_MS
    this.#limits = { purgedBefore, retainedFrom, keepsTextOfUnknownFolder: unknown_cwd === 'record' }
    this.#horizon = Math.max(purgedBefore, retainedFrom)
    const allPurgedAt = purges.findLast(({ folder }) => folder === null)?.at ?? 0
    this.#threadlessLimits = { ...this.#limits, purgedBefore: Math.max(purgedBefore, allPurgedAt) }
    this.#copies = new Copies(transaction, origin.lane, Math.max(this.#horizon, store.purger.retainedFrom))
    for (const remote of folders.firstCheckouts) this.#enforcer.addCheckout(remote, origin.importBeganAt)
  }

  /** Takes what `gatherFacts` returned. Evidence has to come before the rows that it is about. */
  apply(records: IngestRecord[], sequence = new Sequence(), rereading?: Rereading): Outcomes {
    this.#rereading = rereading
    const { lineage, added } = this.transaction
    const before = { ...added }
    const dropped = { ignored: 0, expired: 0, usage_only: 0, in_doubt: 0, unknown_folder: 0, quotes_others: 0 }
    const faults: unknown[] = []
    let hasRefused = false
    const lastPrompt = this.#origin.request ? records.findLastIndex(isPrompt) : -1
    for (const [index, record] of records.entries()) {
      if (record.type === 'lineage') this.#enforcer.addLineage(lineage.apply(record))
      else if (record.type === 'folders') this.#addFolderEvidence(record, sequence)
      else if (record.type === 'link') this.transaction.linkResponse(record.responseId, lineage.ensure(record.threadId))
      else {
        try {
          // The raw exchange holds all that is new in a request, so it goes if any of that was refused.
          const row = hasRefused && record.type === 'exchange' ? { ...record, quotesOthers: true } : record
          const fate = this.#addRow(row, sequence, index < lastPrompt)
          if (fate === 'expired' && row.type === 'thread' && row.threadId)
            this.#expiredThreads.set(lineage.ensure(row.threadId), asOfHorizon(row, records, this.#horizon))
          if (fate !== 'kept') dropped[fate]++
          if (fate !== 'kept') rereading?.noteWithheld(record.at)
          hasRefused ||= fate === 'expired' && record.type === 'item' && !record.resent
        } catch (error) {
          if (!isFaultOfRecord(error)) throw error
          rereading?.noteWithheld(record.at)
          hasRefused = faults.push(error) > 0
        }
      }
    }
    const grown = (name: keyof typeof added) => added[name] - before[name]
    return {
      added: { threads: grown('threads'), messages: grown('messages'), responses: grown('responses') },
      dropped,
      faults,
    }
  }

  verdictOf(threadId: string | null): Verdict {
    if (!threadId) return judgeFolders(this.#threadlessFolders)
    return this.#enforcer.enforced(this.transaction.lineage.ensure(threadId).session)
  }

  #addFolderEvidence(record: FolderRecord, sequence: Sequence): void {
    const { threadId, paths, ofTool } = record
    // A call that a request sends again came no later than that request's turn.
    const turnId = record.turnId ?? (ofTool ? sequence.turnOfRequest : null)
    if (!threadId) {
      for (const folder of paths) this.#threadlessFolders.push({ ...this.#folders.factsOf(folder), ofTool })
      return
    }
    const { lineage, order } = this.transaction
    const thread = lineage.ensure(threadId)
    const stated = record.at || (thread.beganAt ?? 0)
    // A tool's path condemns its whole turn, whose first rows may have come with an earlier batch.
    const at = Math.min(stated, (ofTool && turnId && order.turnOf(thread, turnId)?.startedAt) || stated)
    const { position } = sequence.place(this.transaction, thread, turnId, at)
    if (position && sequence.isOfRequest(turnId) && !ofTool) this.#placeForksByRequest(thread, position, at)
    const isExpired = at < this.#horizon
    const isLive = this.#origin.lane === 'live'
    this.#enforcer.addFolderEvidence(thread, { ...record, at }, { position, isLive, isExpired })
  }

  /** A request's turn comes after all that is known. Where its time says otherwise, the clock has been set back. */
  #placeForksByRequest(thread: Thread, position: number, at: number): void {
    const { lineage, order } = this.transaction
    if (isBehind(at, position)) order.placeForksBefore(thread, position)
    const source = !thread.kept && thread.forkedFromThreadId && lineage.find(thread.forkedFromThreadId)
    if (!source) return
    const last = order.lastPosition(source)
    if (at < Math.max(last, order.timeOfOthers(source, last))) this.#enforcer.placeFork(thread, source, last)
  }

  /** A turn that no ancestor has may be one that the source did not keep. That guess never costs a fork its stored rows. */
  #placeForkAfter(fork: Thread, { forkedAfterTurnId: turnId, forkedAfterTurnAt: turnAt }: ThreadRecord): void {
    const { lineage, order } = this.transaction
    const [source, ...older] = turnId && fork.forkedFromThreadId ? lineage.ancestorsOf(fork) : []
    if (!source || !turnId) return
    const known =
      order.turnOf(source, turnId)?.position ?? (older.some((each) => order.turnOf(each, turnId)) ? 1 : null)
    if (known) this.#enforcer.placeFork(fork, source, known)
    const reasons = known || fork.kept ? [] : this.#enforcer.of(source.session).reasons
    const followed = reasons.filter(({ since }) => !turnAt || !isBehind(turnAt, since))
    if (!followed.length) return
    const positions = followed.map(({ thread, position }) => (thread === source.id && position) || 0)
    this.#enforcer.placeFork(fork, source, turnAt ? Math.max(turnAt, ...positions) : order.lastPosition(source))
  }

  /** Returns `kept` for a row that lost nothing to the policy. */
  #addRow(record: RowRecord, sequence: Sequence, precedesLastPrompt: boolean): Fate {
    const { lineage } = this.transaction
    const described = FIELDS_OF_RECORD.get(record.type)
    if (!described) throw new TypeError('unknown record type')
    if (record.type === 'title' && !lineage.find(record.threadId)?.kept) return 'kept'
    const thread = record.threadId ? lineage.ensure(record.threadId) : undefined
    if (thread && this.#copies.isCopyByHint(thread, record)) return 'kept'

    const point = thread ? this.#place(thread, record, sequence) : record
    const facts = this.#factsOf(record, thread, point, precedesLastPrompt)
    let fate = fateOf(facts, this.verdictOf(record.threadId), thread ? this.#limits : this.#threadlessLimits)
    if (thread && this.#threadlessFolders.length) fate = fateBeside(fate, this.verdictOf(null))
    if (fate === 'ignored' || fate === 'expired' || (fate !== 'kept' && described.isText)) return fate
    const withoutText = fate !== 'kept' &&
      record.type === 'exchange' && { error: record.errorWithoutText ?? null, raw: null }
    const keepsPaths = fate !== 'in_doubt' && fate !== 'usage_only'
    const stored = this.#redactor.fields(withoutText ? { ...record, ...withoutText } : record, keepsPaths)
    if (!this.#origin.judgeOnly) this.#write(thread, stored)
    if (thread && fate === 'usage_only' && record.type === 'thread') this.#nameRepo(thread, record)
    return withoutText || !keepsPaths ? fate : 'kept'
  }

  #place(thread: Thread, record: RowRecord, sequence: Sequence): Point {
    const { transaction } = this
    if (record.type === 'thread') this.#placeForkAfter(thread, record)
    if (record.type === 'turn') sequence.noteOrigin(transaction, thread, record)
    const startedAt = record.type === 'turn' ? record.startedAt : null
    const place = sequence.place(transaction, thread, record.turnId, record.at, startedAt ?? record.at)
    if (place.position) transaction.placeNextTurn(place.position)
    if (place.position && startedAt && place.isBehind) this.#enforcer.addClockStep(thread, place.position, startedAt)
    return place
  }

  #factsOf(record: RowRecord, thread: Thread | undefined, point: Point, precedesLastPrompt: boolean): RowFacts {
    const isTitle = record.type === 'title'
    const threadBeganAt = thread?.beganAt ?? 0
    // A prompt that never got an answer is sent again ahead of the next one, and looks as new as that.
    const mayBeUnanswered = precedesLastPrompt && isPrompt(record) && threadBeganAt < this.#limits.purgedBefore
    return {
      at: point.at,
      positions: point.positions,
      isBehind: point.isBehind,
      isLive: this.#origin.lane === 'live',
      isTitle,
      isResent: mayBeUnanswered || (record.type === 'item' && Boolean(record.resent)),
      threadBeganAt,
      // A title may come from outside its thread's own files, and then cannot say whether the folder is known.
      folderUnknown: isTitle && thread ? !this.transaction.hasFolder(thread) : record.folderUnknown,
      quotesOthers: record.quotesOthers,
    }
  }

  /** Work that keeps only its usage is billed by its repository. One with no remote is named without its path. */
  #nameRepo(thread: Thread, { cwd }: ThreadRecord): void {
    const repo = cwd && this.#folders.repoOf(cwd)
    if (repo) this.transaction.fillRepo(thread.session, this.#redactor.text(path.basename(repo)))
  }

  #write(thread: Thread | undefined, record: RowRecord): void {
    const { transaction } = this
    if (record.type === 'exchange') {
      transaction.writeExchange(thread, record, record.raw && this.#keepsRaw ? this.#redactor.json(record.raw) : null)
    } else if (record.type === 'usage') {
      const ownership = thread ? this.#copies.ofUsage(thread, record) : { origin: null }
      if (thread && (ownership || !record.markedAsCopy)) this.#keep(thread, record)
      if (!ownership) return
      transaction.writeUsage(thread, record, ownership.origin)
      this.#rereading?.noteWritten(record)
    } else if (thread) {
      if (record.type !== 'title') this.#keep(thread, record)
      if (record.type !== 'item') transaction.writeRow(thread, record)
      else if (!this.#writeItem(thread, record)) return
      this.#rereading?.noteWritten(record)
    }
  }

  /** Returns whether the item is the thread's. */
  #writeItem(thread: Thread, record: ItemRecord): boolean {
    const place = this.transaction.locateItem(thread, record)
    const ownership = place && this.#copies.ofItem(thread, record, place)
    if (ownership)
      this.transaction.writeItem(thread, record, place, ownership.origin, () => this.#redactor.parts(record))
    return Boolean(ownership)
  }

  #keep(thread: Thread, record: RowRecord): void {
    const { policy, host } = this.#origin
    const isHeldBack = this.verdictOf(thread.threadId).reasons.some(({ rule, forkOf }) => rule === HOST_RULE && !forkOf)
    if (policy === 'local-only') this.#enforcer.restrict(thread.session, { rule: HOST_RULE, class: policy, since: 0 })
    else if (policy === 'full' && host && isHeldBack) this.#enforcer.lift([HOST_RULE], [thread.session])
    // A thread that is stored has its details already, less those that a purge has taken.
    const details = !thread.kept && this.#expiredThreads.get(thread)
    this.transaction.keep(thread, record.at)
    if (details) this.transaction.writeRow(thread, this.#redactor.fields(details, true))
    this.#expiredThreads.delete(thread)
  }
}

const isPrompt = (record: IngestRecord) =>
  record.type === 'item' && record.parts?.some?.((part) => part?.kind === 'prompt' || part?.kind === 'task')
