// Imports whole roots for `hyp backfill`, and sums up what became of their files.
import { increment } from '../base/index.ts'
import type { Context } from '../config/context.ts'
import type { Problem, Source } from '../records/index.ts'
import type { Root } from '../store/cursors.ts'
import { StoreReader } from '../store/reader.ts'
import { Store } from '../store/store.ts'
import { importRoot, PROBLEM_COUNTERS, type StoredBatch } from './import.ts'
import { type Survey, survey } from './survey.ts'

export interface BackfillOptions {
  since?: number | null
  dryRun?: boolean
  force?: boolean
  /** The roots are all that are configured. */
  isComplete?: boolean
  onProgress?(doneBytes: number, totalBytes: number): void
  onProblem?(file: string, problem: Problem): void
  /** In a large first import, `onRead` is called as soon as all usage from `since` on is in the store. */
  recent?: { since: number; onRead(): void }
}

/** A smaller import ends before a person could read anything about its first part. */
const LARGE_IMPORT_BYTES = 4e6

/** `store` may be one for a dry run, and `cursors` then those of the real one. */
export async function backfill(
  store: Store,
  source: Source,
  roots: Root[],
  options: BackfillOptions = {},
  cursors = store.cursors,
): Promise<Summary> {
  const { since = null, dryRun, force } = options
  const tally = new Tally(options)
  const countsAnew = force && options.isComplete && since === null
  if (countsAnew) store.resetCounts(PROBLEM_COUNTERS)
  const jobs = roots.map((root) => {
    const found = survey(cursors, source, source.locations(root.path), force ? 'all' : 'missed')
    tally.surveyed(found)
    store.cursors.rememberRoot(root)
    return { root, changed: found.changed, since }
  })
  const due = jobs.filter(({ changed }) => changed.length)
  let recent = tally.isLargeFirstImport && !dryRun ? options.recent : undefined
  const noteProgress = (nothingAfter: number) => {
    // What `since` leaves out would be missing from the figures.
    if (!recent || nothingAfter >= recent.since || (since ?? 0) > recent.since) return
    recent.onRead()
    recent = undefined
  }
  for (const job of due) {
    const onStored = (stored: StoredBatch) => {
      tally.stored(stored)
      if (job === due.at(-1)) noteProgress(stored.batch.nothingAfter ?? Infinity)
    }
    await importRoot(store, source, job, { onStored, judgeOnly: dryRun, countsAnew })
  }
  noteProgress(0)
  return tally.summary(roots)
}

/** The real reader and the real policy, against a copy in memory of what the policy remembers. */
export async function dryRunBackfill(context: Context, source: Source, roots: Root[], options: BackfillOptions) {
  const real = StoreReader.openReadOnly(context.home)
  const copy = Store.forDryRun(context, real)
  try {
    return await backfill(copy, source, roots, { ...options, dryRun: true }, real.cursors)
  } finally {
    for (const store of [copy, real]) store.close()
  }
}

export interface Summary {
  dry_run: boolean
  roots: string[]
  /** Each file is one of the first five. The last three say what else is true of it. */
  files: Record<
    'new' | 'updated' | 'unchanged' | 'ignored' | 'too_old' | 'without_folder' | 'damaged' | 'unreadable',
    number
  >
  /** Rows that were not in the store before. A dry run cannot tell. */
  rows: StoredBatch['added'] | null
  damaged_lines: number
  /** Lines of a type that this hyp does not know, by type. */
  unknown_types: Record<string, number>
}

const TYPE_LIMIT = 100

/** Counts what became of each file, and passes on problems and progress. */
class Tally {
  readonly #options: BackfillOptions
  readonly #files = new Map<string, { state: keyof Summary['files']; size: number; position: number }>()
  readonly #flagged = { without_folder: new Set<string>(), damaged: new Set<string>(), unreadable: new Set<string>() }
  readonly #rows = { threads: 0, messages: 0, responses: 0 }
  readonly #unknownTypes = new Map<string, number>()
  readonly #counts = { unchanged: 0, barred: 0, damagedLines: 0, doneBytes: 0, totalBytes: 0 }

  constructor(options: BackfillOptions) {
    this.#options = options
  }

  /** Most of its files have never been read. An import that was interrupted early is still the first. */
  get isLargeFirstImport(): boolean {
    const unread = [...this.#files.values()].filter(({ state }) => state === 'new')
    const bytes = unread.reduce((sum, { size }) => sum + size, 0)
    return unread.length > this.#counts.unchanged && bytes >= LARGE_IMPORT_BYTES
  }

  surveyed({ changed, unchanged, barred, unreadable }: Survey): void {
    for (const { path, isNew, size } of changed) {
      this.#files.set(path, { state: isNew ? 'new' : 'updated', size, position: 0 })
      this.#counts.totalBytes += size
    }
    for (const { path, code } of unreadable) this.#problem(path, { kind: 'unreadable', detail: code })
    this.#counts.unchanged += unchanged
    this.#counts.barred += barred
  }

  stored({ batch, added, dropped }: StoredBatch): void {
    if (dropped.unknown_folder + dropped.in_doubt && batch.threadId) this.#flagged.without_folder.add(batch.file)
    for (const name of ['threads', 'messages', 'responses'] as const) this.#rows[name] += added[name]
    for (const problem of batch.problems) this.#problem(batch.file, problem)
    const file = this.#files.get(batch.file)
    if (!file) return
    if (dropped.ignored && batch.threadId) file.state = 'ignored'
    if (batch.progress?.passedOver) file.state = 'too_old'
    const reached = batch.progress?.done ? file.size : batch.position
    this.#counts.doneBytes += reached - file.position
    file.position = reached
    this.#options.onProgress?.(this.#counts.doneBytes, this.#counts.totalBytes)
  }

  #problem(file: string, problem: Problem): void {
    const { kind, detail = 'unnamed' } = problem
    this.#options.onProblem?.(file, problem)
    if (kind === 'unknown_type') {
      const name = this.#unknownTypes.has(detail) || this.#unknownTypes.size < TYPE_LIMIT ? detail : 'others'
      increment(this.#unknownTypes, name)
    } else if (kind === 'unreadable') {
      this.#flagged.unreadable.add(file)
    } else {
      this.#flagged.damaged.add(file)
      this.#counts.damagedLines++
    }
  }

  summary(roots: Root[]): Summary {
    const count = (state: keyof Summary['files']) =>
      [...this.#files.values()].filter((file) => file.state === state).length
    const { without_folder, damaged, unreadable } = this.#flagged
    const { dryRun = false } = this.#options
    return {
      dry_run: dryRun,
      roots: roots.map(({ path }) => path),
      files: {
        new: count('new'),
        updated: count('updated'),
        unchanged: this.#counts.unchanged,
        ignored: count('ignored') + this.#counts.barred,
        too_old: count('too_old'),
        without_folder: without_folder.size,
        damaged: damaged.size,
        unreadable: unreadable.size,
      },
      rows: dryRun ? null : this.#rows,
      damaged_lines: this.#counts.damagedLines,
      unknown_types: Object.fromEntries(this.#unknownTypes),
    }
  }
}
