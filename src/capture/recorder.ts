// Records one exchange: the rows that a plugin's projector makes of it, and the row of the exchange itself. It runs in
// the capture worker.

import { parseObject } from '../base/index.ts'
import type { Context } from '../config/context.ts'
import { gatherFacts } from '../ingest/gather.ts'
import { type Ingest, ingest, isFaultOfRecord, type Origin, type Outcomes } from '../ingest/ingest.ts'
import type { IngestRecord } from '../ingest/path-evidence.ts'
import { Redactor } from '../ingest/redactor.ts'
import { Sequence } from '../ingest/sequence.ts'
import { FolderReader } from '../policy/facts.ts'
import type {
  CapturedRequest,
  CapturedResponse,
  Claim,
  ExchangeRecord,
  Headers,
  Identity,
  Plugins,
  Projected,
  Provider,
} from '../records/index.ts'
import { ReopeningStore, type Store } from '../store/store.ts'
import { evidenceOfUnclaimed, statesUnusableFolder } from './caller.ts'

/** The wait for the store's lock is short, so that the worker soon gets back to its queue and can try again. */
const LOCK_WAIT_MS = 100
/** Only these and the provider's `keptHeaders` are stored, because any other header may be a credential. */
const KEPT_HEADER =
  /^(accept|content-(type|encoding|length)|user-agent|date|retry-after|x-should-retry|x-hyp-(session|move-refused))$/
/** A thread begins when its client starts, and a person may take this long to type the first prompt. */
const NEW_THREAD_MS = 600_000
const ERROR_BODY_LIMIT = 1_000_000

export interface Recording {
  identity: Identity
  evidence: Claim['evidence']
  /** Whether the policy kept the thread's text out when the request came. Also true when that could not be told. */
  isIgnored(): boolean
  /** `commit` throws while the store refuses, and can then be called again. */
  finish(response: CapturedResponse): { commit(): void }
}

const unclaimed = (request: CapturedRequest): Claim => ({
  plugin: '',
  hasBrokenProjector: false,
  identity: { clientName: null, threadId: null, turnId: null },
  evidence: evidenceOfUnclaimed(request),
  finish: () => ({ records: [] }),
})

type Project = Awaited<ReturnType<Plugins['projector']>>

/** Ingests an exchange's records, and runs `then` in the same transaction. */
type Apply = <Result>(
  store: Store,
  records: IngestRecord[],
  then: (each: Ingest, outcomes: Outcomes) => Result,
) => Result

export class Recorder {
  readonly #context: Context
  readonly #project: Project
  readonly #redactor: Redactor
  readonly #store: ReopeningStore

  /** It succeeds even if the store cannot be opened: each commit tries again. */
  static async create(context: Context): Promise<Recorder> {
    // A price list is loaded on first use, which would take much of the time for which the first client is held.
    for (const { prices } of context.plugins.providers) prices?.tariff('', null, new Date())
    return new Recorder(context, await context.plugins.projector(), await Redactor.load(context.config))
  }

  private constructor(context: Context, project: Project, redactor: Redactor) {
    this.#context = context
    this.#project = project
    this.#redactor = redactor
    this.#store = new ReopeningStore(context, { waitMs: LOCK_WAIT_MS, isLive: true })
  }

  /** Whether the store is open, or opens now. */
  isReady(): boolean {
    return this.#attempt(() => true) ?? false
  }

  begin(captured: CapturedRequest, provider: Provider): Recording {
    const threadOfResponse = (id: string) => this.#attempt((store) => store.threadOfResponse(id)) ?? null
    const excludedSessions = (prefix: string) => this.#attempt((store) => store.policy.excludedSessions(prefix)) ?? []
    const purgeCount = this.#attempt((store) => store.policy.purges().length)
    const claim = this.#project(captured, { threadOfResponse, excludedSessions }) ?? unclaimed(captured)
    const { body: _, ...request } = captured
    const { identity, evidence } = claim
    // The facts are read now, since the folder and its marker may be gone by the time the model has answered.
    const folders = new FolderReader(this.#context.home)
    const judged = new Set<string>()
    const gathered = this.#gatherEarly(folders, evidence, judged)
    const { startedAt } = request
    const isRecent = (at: number) => at <= startedAt && at > startedAt - NEW_THREAD_MS
    // A fork holds older work, however new it is itself.
    const opensThread = evidence.every(
      (each) => each.type !== 'lineage' || (isRecent(each.at) && !each.forkedFromThreadId),
    )
    const origin: Origin = { lane: 'live', request: { startedAt, purgeCount, opensThread } }
    const apply: Apply = (store, records, then) =>
      ingest(store, { origin, folders, redactor: this.#redactor }, (each) =>
        then(each, each.apply(records, new Sequence({ request: identity }))),
      )

    let ignored: boolean | undefined
    const isIgnored = () => {
      ignored ??= this.#attempt((store) =>
        apply(store, gathered, (each) => !each.verdictOf(identity.threadId).keepsText),
      )
      return ignored ?? true
    }
    // A verdict that is stored at once also outlives a daemon that is killed before the answer.
    if (folders.foundRules) isIgnored()

    const finish = (response: CapturedResponse) => {
      const projected = claim.finish(response)
      if (!projected) return { commit() {} }
      const rows = [...projected.records, exchangeRecord(provider, request, response, identity, projected)]
      const isUnsure = claim.isCatchAll && (claim.hasBrokenProjector || statesUnusableFolder(request.headers))
      const records = [...evidence, ...(isUnsure ? rows.map((row) => ({ ...row, folderUnknown: true })) : rows)]
      // The user may have added or lifted a rule since. A rule that the store has not been told of yet must not be lost.
      let keepsRules = ignored === undefined
      const commit = () => {
        folders.readAgain(keepsRules)
        keepsRules = true
        this.#commit(claim.plugin, apply, (store) => gatherFacts(store, folders, records, judged))
      }
      return { commit }
    }
    return { identity, evidence, isIgnored, finish }
  }

  saveCounts(): void {
    this.#attempt((store) => store.saveCounts())
  }

  close(): void {
    this.saveCounts()
    this.#store.close()
  }

  /** Errors are dropped here, because the commit reads the same facts again and reports them. */
  #gatherEarly(folders: FolderReader, records: IngestRecord[], judged: Set<string>): IngestRecord[] {
    const store = this.#attempt((store) => store)
    try {
      return gatherFacts(store, folders, records, judged)
    } catch {
      return records
    }
  }

  #commit(plugin: string, apply: Apply, gather: (store: Store) => IngestRecord[]): void {
    const count = ({ transaction }: Ingest, { dropped, faults }: Outcomes) => {
      if (dropped.ignored) transaction.count('exchanges_ignored', 1)
      else if (dropped.unknown_folder || dropped.in_doubt) transaction.count('exchanges_without_folder', 1)
      if (dropped.quotes_others) transaction.count('exchanges_text_withheld', 1)
      return faults
    }
    try {
      const faults = this.#store.use((store) => apply(store, gather(store), count))
      for (const fault of faults) this.#context.plugins.reportFault(plugin, fault)
    } catch (error) {
      // Evidence that is at fault itself would fail on every try, and hold up all that comes after it.
      if (!isFaultOfRecord(error)) throw error
      this.#context.plugins.reportFault(plugin, error)
    }
  }

  #attempt<Result>(work: (store: Store) => Result): Result | undefined {
    try {
      return this.#store.use(work)
    } catch {
      return undefined
    }
  }
}

function exchangeRecord(
  provider: Provider,
  request: Omit<CapturedRequest, 'body'>,
  response: CapturedResponse,
  identity: Identity,
  { raw, responseId, folderUnknown, quotesOthers }: Projected,
): ExchangeRecord {
  const kept = (headers: Headers) =>
    Object.fromEntries(
      Object.entries(headers).filter(([name]) => KEPT_HEADER.test(name) || provider.keptHeaders?.test(name)),
    )
  const { routing, ttfbMs } = response
  return {
    type: 'exchange',
    threadId: identity.threadId,
    turnId: identity.turnId,
    at: request.startedAt,
    folderUnknown,
    quotesOthers,
    exchangeId: request.exchangeId,
    transport: request.transport,
    method: request.method,
    path: request.path,
    status: response.status,
    outcome: response.outcome,
    dispatched: response.dispatched,
    error: errorOf(provider, response, raw !== undefined),
    errorWithoutText: errorOf(provider, response, false),
    ttfbMs: ttfbMs === null ? null : Math.round(ttfbMs),
    durationMs: Math.round(response.durationMs),
    clientName: identity.clientName,
    responseId: responseId ?? null,
    lineageSource: identity.lineageSource ?? null,
    lineageConflict: identity.lineageConflict?.length ? JSON.stringify(identity.lineageConflict) : null,
    upstream: routing?.upstream ?? null,
    moveVerdict: routing?.verdict ?? null,
    raw: raw && {
      request: { headers: kept(request.headers), body: raw.request, changes: routing?.changes },
      response: { headers: kept(response.headers), body: raw.response },
    },
  }
}

/** An upstream's message can quote the request, so without `withMessage` only its code is given. */
function errorOf(provider: Provider, { outcome, events, body, error }: CapturedResponse, withMessage: boolean) {
  if (outcome === 'completed') return null
  const text = body && body.length <= ERROR_BODY_LIMIT ? body.toString() : null
  const { code, message } = provider.readError?.(events, parseObject(text)) ?? {}
  const parts = [code && /^[\w.-]{1,80}$/.test(code) && code, withMessage && (message ?? text)]
  return parts.filter(Boolean).join(': ') || error
}
