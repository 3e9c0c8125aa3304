// The one writer of the store. It owns opening and migrating, transactions, and all that has to follow a write.
// Its SQL stays in this folder.
import fs from 'node:fs'
import { codeOf, type Database, HypError, messageOf, removeAbandonedDrafts, retryWhileBusy } from '../base/index.ts'
import type { Context } from '../config/context.ts'
import { hostName } from '../config/home.ts'
import { repoOfFolder } from '../policy/git.ts'
import { createPricer, fingerprintOfPrices, type Pricer } from '../pricing/pricer.ts'
import type { Lane } from '../records/index.ts'
import { Changes, type RepoOf } from './changes.ts'
import { assertWritable, openForWriting, openInMemory } from './database.ts'
import { copyExclusions } from './exclusions.ts'
import { ImportedPartitions } from './imported-partitions.ts'
import { draftFolder, findLostPartitions, type Partitions, strayPartitions, writePartitions } from './partitions.ts'
import { withSecondWriter } from './partitions-thread.ts'
import { Purger } from './purge.ts'
import { StoreReader } from './reader.ts'
import { flagStaleWrites, reprice } from './repricing.ts'
import { isScrubDue, scrub } from './scrub.ts'
import { LIST } from './sql.ts'
import { type Transaction, transactionOver } from './transaction.ts'

export interface OpenOptions {
  /** How long a write waits for another writer before it throws. */
  waitMs?: number
  /** The caller holds up live traffic, so it takes the lock at the first chance and leaves slow chores to others. */
  isLive?: boolean
}

/** Who wrote the rows of a transaction, and how to name a repository that has no remote. */
export interface Writer {
  lane: Lane
  /** The machine that the work was done on, if not this one. */
  host?: string
  /** The rows are copies from another store. */
  isImport?: boolean
  repoOf: RepoOf
}

/** Erased rows still have bytes on the disk. The next writer tries again. */
class UnfinishedErasure extends HypError {}

/** SQLite's own wait backs off, and would sleep through the short pauses that an import leaves. */
const LIVE_POLL_MS = 0.25
/** Copying the log into the database takes long, so live capture does it only when nobody else has for this many pages. */
const LIVE_LOG_PAGES = 15_000
const SCRUB_RETRY_MS = 300_000
/** How often the daemon looks for partitions that have been deleted. */
const PARTITION_CHECK_MS = 60_000
const POLICY_TABLES = ['setting', 'session', 'thread', 'verdict', 'session_folder', 'purge']

export class Store extends StoreReader {
  readonly context: Context
  readonly price: Pricer
  readonly purger: Purger
  readonly imports = new ImportedPartitions(this.sql)
  readonly #inode: number | undefined
  readonly #pollForMs: number
  #nextScrubAt = 0
  #nextCheckAt = 0

  /** For a command: opens the store, does `work`, finishes what has to follow it, and closes. */
  static async use<Result>(
    context: Context,
    work: (store: Store) => Result | Promise<Result>,
    { partitions = 'all', ...options }: OpenOptions & { partitions?: Partitions } = {},
  ): Promise<Result> {
    const store = Store.open(context, options)
    try {
      await store.reprice()
      const result = await work(store)
      await store.finish(partitions).catch((error) => {
        if (!(error instanceof UnfinishedErasure)) throw error
        context.log('scrub_postponed', { reason: error.message })
      })
      return result
    } finally {
      store.close()
    }
  }

  static open(context: Context, { waitMs, isLive }: OpenOptions = {}): Store {
    const db = openForWriting(context.home, waitMs)
    if (isLive) db.exec(`PRAGMA busy_timeout = 0; PRAGMA wal_autocheckpoint = ${LIVE_LOG_PAGES}`)
    return new Store(context, db, isLive ? waitMs : 0)
  }

  /** For a dry run: a store in memory that knows all that the policy remembers in the real one. */
  static forDryRun(context: Context, real: StoreReader): Store {
    const store = new Store(context, openInMemory())
    store.sql.write(() => {
      for (const table of POLICY_TABLES) {
        for (const row of real.db.prepare<[], unknown[]>(`SELECT * FROM ${table}`).raw().iterate()) {
          store.sql.run(`INSERT OR REPLACE INTO ${table} VALUES (${row.map(() => '?').join()})`, ...row)
        }
      }
    })
    return store
  }

  private constructor(context: Context, db: Database, pollForMs = 0) {
    super(db)
    this.context = context
    this.price = createPricer(context)
    this.purger = new Purger(this.sql, (work) => this.write(this.#ownWriter(), work))
    this.#inode = this.#currentInode()
    this.#pollForMs = pollForMs
    flagStaleWrites(db, fingerprintOfPrices(context))
  }

  /** Stores all that `work` writes, with the context's pending counts, or throws and stores nothing. */
  write<Result>(writer: Writer, work: (transaction: Transaction) => Result): Result {
    const { config, pendingCounts } = this.context
    const attempt = () =>
      this.sql.write(() => {
        assertWritable(this.sql.value('SELECT user_version FROM pragma_user_version') ?? 0)
        const changes = new Changes(
          this.sql,
          writer.lane,
          writer.host ?? hostName(config),
          writer.repoOf,
          writer.isImport,
        )
        const transaction = transactionOver(changes, this.price)
        const result = work(transaction)
        changes.settle()
        for (const [name, value] of pendingCounts) transaction.count(name, value)
        return result
      })
    const result = retryWhileBusy(attempt, this.#pollForMs, LIVE_POLL_MS)
    pendingCounts.clear()
    return result
  }

  saveCounts(): void {
    if (this.context.pendingCounts.size) this.write(this.#ownWriter(), () => {})
  }

  resetCounts(names: string[]): void {
    this.sql.run(`DELETE FROM counter WHERE name IN ${LIST}`, JSON.stringify(names))
  }

  /** Works out every cost again, if the store was priced by other prices than this process has. */
  reprice(): Promise<void> {
    return reprice(this.sql, fingerprintOfPrices(this.context), this.price)
  }

  /** Gives this machine's sessions the name of its person. New ones take it from the store, as a daemon's config may be old. */
  setOwnPerson(person: string | null): void {
    if (this.hasOwnPerson(person)) return
    this.sql.write(() => {
      this.sql.run(`INSERT OR REPLACE INTO setting VALUES ('person', ?)`, person)
      this.sql.run('UPDATE session SET person = ? WHERE kept AND (imported_from IS NULL OR person IS NULL)', person)
    })
  }

  /**
   * What has to follow a write, whoever made it: a purge that was killed is completed, partitions are written, and erased
   * rows lose their bytes. Only the daemon asks for `quiet`, and it tries a scrub that has failed again only now and then.
   */
  async finish(partitions: Partitions, stop?: AbortSignal): Promise<void> {
    const { sql } = this
    const { home } = this.context
    removeAbandonedDrafts(draftFolder(home))
    copyExclusions(sql, home)
    if (isScrubDue(sql)) this.purger.finish()
    if (partitions === 'all' || (partitions === 'quiet' && performance.now() >= this.#nextCheckAt)) {
      this.#nextCheckAt = performance.now() + PARTITION_CHECK_MS
      findLostPartitions(sql, home)
    }
    const write = () => writePartitions(sql, home, partitions, stop)
    await (partitions === 'all' ? withSecondWriter(this.context, sql, write) : write())
    this.saveCounts()
    if (isScrubDue(sql) && (partitions !== 'quiet' || performance.now() >= this.#nextScrubAt)) {
      this.#nextScrubAt = performance.now() + SCRUB_RETRY_MS
      await scrub(sql, home).catch((error) => {
        throw new UnfinishedErasure(messageOf(error))
      })
      this.#nextScrubAt = 0
    }
    this.db.pragma('wal_checkpoint(PASSIVE)')
  }

  /** The folders in `data/` that belong to no stored session, as after the database was deleted. */
  strayPartitions(): string[] {
    return strayPartitions(this.sql, this.context.home)
  }

  /** Whether the store's file has been deleted or replaced since it was opened. */
  isStale(): boolean {
    return this.#currentInode() !== this.#inode
  }

  #currentInode(): number | undefined {
    return fs.statSync(this.db.name, { throwIfNoEntry: false })?.ino
  }

  #ownWriter(): Writer {
    return { lane: 'rollout', repoOf: repoOfFolder }
  }
}

/** For the daemon, which outlives its connection: a store that failed, or was replaced, is opened again on next use. */
export class ReopeningStore {
  readonly #open: () => Store
  #store: Store | undefined

  constructor(context: Context, options: OpenOptions) {
    this.#open = () => Store.open(context, options)
  }

  get(): Store {
    // A store that was deleted or replaced would take writes that nobody can read.
    if (this.#store?.isStale()) this.close()
    this.#store ??= this.#open()
    return this.#store
  }

  use<Result>(work: (store: Store) => Result): Result {
    try {
      return work(this.get())
    } catch (error) {
      if (/^SQLITE_(CORRUPT|NOTADB|IOERR|READONLY)/.test(codeOf(error))) this.close()
      throw error
    }
  }

  close(): void {
    this.#store?.close()
    this.#store = undefined
  }
}
