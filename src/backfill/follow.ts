// Keeps the store current with one root while the daemon runs.
import { once } from 'node:events'
import fs from 'node:fs'
import path from 'node:path'
import { type FSWatcher, watch } from 'chokidar'
import { asObject, asText, codeOf, isInside } from '../base/index.ts'
import type { Context } from '../config/context.ts'
import { PluginError, type Source } from '../records/index.ts'
import type { Root } from '../store/cursors.ts'
import type { ReopeningStore } from '../store/store.ts'
import { ActiveFiles } from './active-files.ts'
import { importRoot, type StoredBatch } from './import.ts'
import { survey } from './survey.ts'

/** A client writes a turn's first lines in a burst. */
const SETTLE_MS = 150
const POLL_MS = 1000
const SWEEP_MS = 60_000
/** With very many files, sweeps are spaced to take no more than this share of the time. */
const SWEEP_SHARE = 0.001
const RETRY_MS = 3000

/** Runs `work` once at a time, and once more if it was asked for meanwhile. */
class Job {
  readonly #work: () => Promise<void>
  #timer: NodeJS.Timeout | undefined
  #dueAt = Infinity
  #running: Promise<void> = Promise.resolve()

  constructor(work: () => Promise<void>) {
    this.#work = work
  }

  schedule(delayMs: number): void {
    if (performance.now() + delayMs >= this.#dueAt) return
    clearTimeout(this.#timer)
    this.#dueAt = performance.now() + delayMs
    this.#timer = setTimeout(() => {
      this.#running = this.#running.then(() => {
        this.#dueAt = Infinity
        return this.#work()
      })
    }, delayMs)
  }

  async finish(): Promise<void> {
    this.#dueAt = 0
    clearTimeout(this.#timer)
    await this.#running
    clearTimeout(this.#timer)
  }
}

export async function follow(
  context: Context,
  stores: ReopeningStore,
  source: Source,
  root: Root,
  stop: AbortSignal,
): Promise<void> {
  const touched = new Set<string>()
  const active = new ActiveFiles()
  let longestSurveyMs = 0
  const onStored = ({ batch: { file, problems } }: StoredBatch) => {
    const [problem] = problems.filter(({ kind }) => kind !== 'unknown_type')
    const name = source.pathsNameFolders ? path.basename(file) : file
    if (problem) context.log('rollout_problem', { file: name, line: null, detail: null, ...problem })
  }
  const read = async (places: string[], until?: AbortSignal) => {
    try {
      const store = stores.get()
      const startedAt = performance.now()
      const { changed } = survey(store.cursors, source, places)
      longestSurveyMs = Math.max(longestSurveyMs, performance.now() - startedAt)
      if (!changed.length) return
      active.add(changed)
      store.cursors.rememberRoot(root)
      await importRoot(store, source, { root, changed, since: null }, { onStored, stop: until, insideDaemon: true })
    } catch (error) {
      context.count('rollout_imports_failed')
      context.log('rollout_import_failed', { error: codeOf(error) })
      // A plugin's fault would only come again, so it waits for the next change or sweep.
      if (!(error instanceof PluginError)) sweep.schedule(RETRY_MS)
    }
  }
  const takeTouched = () => {
    const places = [...touched]
    touched.clear()
    return places
  }
  // The two run side by side, so that a long first import does not hold up new lines.
  const quick = new Job(() => read(takeTouched(), stop))
  const sweep: Job = new Job(async () => {
    await read(source.locations(root.path), stop)
    sweep.schedule(Math.min(Math.max(SWEEP_MS, longestSurveyMs / SWEEP_SHARE), 10 * SWEEP_MS))
    longestSurveyMs = 0
  })
  const touch = (place: string) => {
    touched.add(place)
    quick.schedule(SETTLE_MS)
  }
  const poll = () => active.takeGrown().forEach(touch)
  const polling = setInterval(poll, POLL_MS)
  const watcher = watchRoot(source, root.path, {
    changed: touch,
    ready: () => sweep.schedule(0),
    failed(error) {
      context.count('watch_errors')
      context.log('watch_failed', { error: codeOf(error) })
    },
  })
  sweep.schedule(SWEEP_MS)

  if (!stop.aborted) await once(stop, 'abort')
  clearInterval(polling)
  poll()
  await watcher.close()
  await Promise.all([quick.finish(), sweep.finish()])
  if (touched.size) await read(takeTouched(), AbortSignal.timeout(RETRY_MS))
}

const AWAIT_ROOT_MS = 1000
/** A file can appear in a new folder before that folder is watched. */
const SECOND_LOOK_MS = 500

interface WatchEvents {
  /** A file or a folder to look at. */
  changed(place: string): void
  /** From here on, no change is missed. */
  ready(): void
  failed(error: unknown): void
}

function watchRoot(source: Source, root: string, events: WatchEvents): { close(): Promise<void> } {
  let watcher: FSWatcher | undefined
  let timer: NodeJS.Timeout | undefined
  const start = () => {
    if (!fs.existsSync(root)) {
      timer = setTimeout(start, AWAIT_ROOT_MS)
      return
    }
    const locations = source.locations(root)
    const isHistory = (place: string) => locations.some((location) => isInside(place, location))
    const ignored = (stated: string, stat?: fs.Stats) => {
      // chokidar gives this function forward slashes on Windows too.
      const place = path.resolve(stated)
      return place !== root && (!isHistory(place) || source.isHistoryFile(place) || Boolean(stat?.isFile()))
    }
    watcher = watch(root, { ignored, ignoreInitial: true, ignorePermissionErrors: true, atomic: false })
      // A folder's own watch names each child that is written, which chokidar passes on only as a raw event.
      .on('raw', (_event, name, details) => {
        const place = path.resolve(asText(asObject(details).watchedPath) ?? root, name ?? '')
        if (isHistory(place)) events.changed(place)
      })
      .on('addDir', (folder) => setTimeout(() => events.changed(folder), SECOND_LOOK_MS).unref())
      .on('error', events.failed)
      .on('ready', events.ready)
  }
  start()
  return {
    async close() {
      clearTimeout(timer)
      await watcher?.close()
    },
  }
}
