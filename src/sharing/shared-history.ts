// Reads the rows that may leave this machine, a whole session at a time.
import { catchUp } from '../backfill/catch-up.ts'
import type { Context } from '../config/context.ts'
import { hostName } from '../config/home.ts'
import { loadRedaction } from '../policy/redaction.ts'
import { enforceBeforeSharing, shareableSessions } from '../privacy/enforce.ts'
import { StoreReader } from '../store/reader.ts'
import { SharedRows, type SharedSession, type SharedTable, sharedTables } from '../store/shared-rows.ts'

/** What stays at home. */
export interface Withheld {
  /** Those that are `local-only`, or under a marker today. */
  sessions: number
  /** Those that belong to no session, so that the policy cannot judge them. */
  responses: number
}

/** A marker that appears during a long sync holds for all that is read this much later. */
const JUDGEMENT_LASTS_MS = 1000

export class SharedHistory extends SharedRows {
  readonly tables: SharedTable[]
  readonly #store: StoreReader
  readonly #context: Context
  #shareable = new Set<number>()
  #judgedUntil = 0

  static async open(context: Context, { text, refresh }: { text: boolean; refresh: boolean }): Promise<SharedHistory> {
    await catchUp(context, refresh)
    await enforceBeforeSharing(context)
    const redact = await loadRedaction(context.config.privacy)
    const store = StoreReader.openReadOnly(context.home)
    // The first format of the store kept the folders that the policy judges without redacting them.
    store.db.function('holds_secret', (path) => Number(redact(`${path}`) !== path))
    return new SharedHistory(context, store, text)
  }

  private constructor(context: Context, store: StoreReader, text: boolean) {
    super(store.db)
    this.#store = store
    this.#context = context
    this.tables = sharedTables(text)
  }

  /** All that `read` reads is of one moment. A purge waits for it, so it must not wait for a network. */
  snapshot<Result>(read: () => Result): Result {
    return this.db.transaction(read).deferred()
  }

  /** The sessions that may leave now, by id. `ids` narrows them. */
  sessions(ids?: string[]): SharedSession[] {
    if (performance.now() >= this.#judgedUntil) {
      this.#shareable = shareableSessions(this.#store, this.#context.home)
      this.#judgedUntil = performance.now() + JUDGEMENT_LASTS_MS
    }
    return this.storedSessions(hostName(this.#context.config), ids).filter(({ row }) => this.#shareable.has(row))
  }

  /** `ids` narrows the sessions that are counted. */
  withheld(ids?: string[]): Withheld {
    return {
      sessions: (ids?.length ?? this.#store.summary().sessions) - this.sessions(ids).length,
      responses: this.countThreadlessResponses(),
    }
  }

  close(): void {
    this.#store.close()
  }
}
