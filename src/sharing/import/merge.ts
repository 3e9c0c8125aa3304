// Takes exported rows through ingest, so that tombstones, markers, redaction and deduplication all apply.
import { asText, increment } from '../../base/index.ts'
import { gatherFacts } from '../../ingest/gather.ts'
import type { Ingest, Origin, Outcomes } from '../../ingest/ingest.ts'
import { Pacer } from '../../ingest/pacing.ts'
import type { IngestRecord } from '../../ingest/path-evidence.ts'
import type { Redactor } from '../../ingest/redactor.ts'
import { FolderReader } from '../../policy/facts.ts'
import type { Placed, Plugins } from '../../records/index.ts'
import type { PartitionId } from '../../store/imported-partitions.ts'
import { suffixOf, withLocalId } from '../../store/named-sessions.ts'
import type { Store } from '../../store/store.ts'
import type { TableName } from '../../store/tables.ts'
import * as records from './records.ts'
import { type Row, timeOf, wholeOf } from './records.ts'

/** The rows that are written together: the parts of a message, or a single row of any other table. */
export type Unit = [Row, ...Row[]]

/** Returns null if the rows are not valid. */
type Convert = (unit: Unit, placed: Placed, plugins: Plugins) => IngestRecord[] | IngestRecord | null

/** In the order in which they are merged: the policy judges by threads and turns. `tool_calls` repeats `messages`. */
export const CONVERTERS = {
  threads: ([row], placed) => records.threadRecords(row, placed),
  turns: ([row], placed) => records.turnRecord(row, placed),
  responses: ([row], placed, plugins) => records.usageRecord(row, placed, plugins.clientsWithUniqueUsage),
  messages: records.itemRecord,
  commands: ([row], placed) => records.commandRecord(row, placed),
  file_changes: ([row], placed) => records.fileChangeRecord(row, placed),
  rate_limits: ([row], placed) => records.rateLimitRecord(row, placed),
  exchanges: ([row], placed) => records.importedExchange(row, placed),
  // A session's columns are derived from its threads, but for the name of a repository that has no remote.
  sessions: () => [],
} satisfies Partial<Record<TableName, Convert>>

export type MergedTable = keyof typeof CONVERTERS

export const MERGED_TABLES = Object.keys(CONVERTERS) as MergedTable[]

interface Converted {
  row: Row
  sessionId: string
  threadId: string
  at: number | null
  records: IngestRecord[]
}

function convert(table: MergedTable, unit: Unit, plugins: Plugins): Converted | null {
  const [row] = unit
  const sessionId = asText(row.session_id)
  const threadId = table === 'sessions' ? sessionId : asText(row.thread_id)
  if (!sessionId || !threadId || !asText(row.host)) return null
  const at = timeOf(row.created_at ?? row.started_at)
  const converted = (CONVERTERS[table] as Convert)(unit, { threadId, turnId: asText(row.turn_id), at }, plugins)
  return converted && { row, sessionId, threadId, at, records: [converted].flat() }
}

/**
 * Some servers give a response no id, and then only its time and counts can tell that it is here already. The nth such
 * row of a file is new if the store has fewer than n like it.
 */
function newResponses(store: Store): (unit: Unit) => boolean {
  const seen = new Map<string, number>()
  return ([row]) => {
    if (asText(row.response_id) || asText(row.line_key)) return true
    const values = [
      asText(row.thread_id),
      wholeOf(row.input_tokens),
      wholeOf(row.output_tokens),
      timeOf(row.created_at),
    ] as const
    const occurrence = increment(seen, `${values}`)
    return store.countResponses(...values) < occurrence
  }
}

const COUNTED = ['threads', 'responses', 'messages'] as const

export class Merger {
  /** Sessions with rows that a purge, a marker or retention here kept out. */
  readonly excluded = new Set<string>()
  readonly #store: Store
  readonly #redactor: Redactor
  readonly #pacer: Pacer
  readonly #ownSuffix: string
  readonly #written = { threads: 0, responses: 0, messages: 0 }
  readonly #removals: { session: number; rows: Outcomes['added'] }[] = []
  #refused = 0
  /** The part of a lake that the file is in. */
  #partition: PartitionId | undefined

  constructor(store: Store, redactor: Redactor) {
    this.#store = store
    this.#redactor = redactor
    this.#pacer = new Pacer(store)
    this.#ownSuffix = suffixOf(store.policy.salt)
  }

  /** Removes sessions that were copied from a lake's partition. */
  async removeCopies(partition: PartitionId, copies: { session: number; scrubs: boolean }[]): Promise<void> {
    const folders = new FolderReader(this.#store.context.home)
    const tools = { origin: { lane: 'rollout', isImport: true } as const, folders, redactor: this.#redactor }
    const removals = this.#pacer.inTurns(tools, copies, ({ transaction }, { session, scrubs }) => ({
      session,
      rows: transaction.removeCopy(partition, session, scrubs),
    }))
    for await (const removal of removals) this.#removals.push(removal)
  }

  /** The rows that are new. Those of a session that was removed, and is among the `kept` again, were only replaced. */
  added(kept: Set<number>): Outcomes['added'] {
    const added = { ...this.#written }
    for (const { rows } of this.#removals.filter(({ session }) => kept.has(session))) {
      for (const name of COUNTED) added[name] = Math.max(0, added[name] - rows[name])
    }
    return added
  }

  /** Merges one file, and returns the number of its rows that are not valid. */
  async merge(table: MergedTable, file: AsyncIterable<Unit[]> | Unit[][], partition?: PartitionId): Promise<number> {
    const isNew = table === 'responses' ? newResponses(this.#store) : () => true
    const local = (unit: Unit) => unit.map((row) => withLocalId(row, this.#ownSuffix)) as Unit
    this.#refused = 0
    this.#partition = partition
    for await (const units of file) {
      const valid: Converted[] = []
      for (const unit of units.map(local).filter(isNew)) {
        const converted = convert(table, unit, this.#store.context.plugins)
        if (converted) valid.push(converted)
        else this.#refused += unit.length
      }
      for (const host of new Set(valid.map(({ row }) => row.host as string))) {
        for (const lane of ['rollout', 'live'] as const) {
          const due = valid.filter(({ row }) => row.host === host && records.lanesOf(row).includes(lane))
          await this.#write(table, { lane, host, isImport: true }, due)
        }
      }
    }
    return this.#refused
  }

  async #write(table: MergedTable, origin: Origin, due: Converted[]): Promise<void> {
    const folders = new FolderReader(this.#store.context.home)
    const judged = new Set<string>()
    const gathered = due.map((each) => ({ ...each, records: gatherFacts(this.#store, folders, each.records, judged) }))
    const tools = { origin, folders, redactor: this.#redactor }
    for await (const added of this.#pacer.inTurns(tools, gathered, (ingest, each) =>
      this.#writeOne(ingest, table, each),
    )) {
      for (const name of COUNTED) this.#written[name] += added[name]
    }
  }

  #writeOne(
    ingest: Ingest,
    table: MergedTable,
    { row, sessionId, threadId, at, records }: Converted,
  ): Outcomes['added'] {
    const { transaction } = ingest
    // Without `threads.parquet`, a subagent's rows would start a session of their own and so escape its tombstone.
    if (table !== 'threads' && threadId !== sessionId && !transaction.lineage.find(threadId)) {
      ingest.apply([{ type: 'lineage', threadId, sessionId, at: at ?? 0 }])
    }
    const { added, dropped, faults } = ingest.apply(records)
    this.#refused += faults.length
    if (dropped.ignored + dropped.expired) this.excluded.add(sessionId)
    const session = transaction.lineage.find(threadId)?.session
    const repo = table === 'sessions' && asText(row.repo)
    if (session && repo) transaction.fillRepo(session, this.#redactor.text(repo))
    const isFirstOfThread = added.threads > 0 || table === 'threads'
    if (session && isFirstOfThread && this.#partition) transaction.noteInPartition(this.#partition, session)
    // Sync reads the source, since hosts may share a name.
    if (session && added.threads)
      transaction.noteImportedFrom(session, asText(row.writer) ?? '', asText(row.person) ?? asText(row.host))
    return added
  }
}
