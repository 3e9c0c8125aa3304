// What the core passes around. The entry points make it, and so hand the plugins down.
import { type ResourceLimits, SHARE_ENV, Worker } from 'node:worker_threads'
import { codeOf } from '../base/index.ts'
import type { Reporter } from '../base/worker.ts'
import type { Plugins } from '../records/index.ts'
import type { Config } from './schema.ts'

export interface Context extends Reporter {
  /** `HYP_HOME`. */
  home: string
  /** A plugin's own table of `config.toml` is in `config.sections`, under the plugin's name, and is its to validate. */
  config: Config
  /** Counts that are not in the store yet. The store's next write takes them. */
  pendingCounts: Map<string, number>
  plugins: Plugins
}

/** Logs a step that fails and goes on, because traffic has to be forwarded even when the disk is full. */
export function despiteDisk(context: Context, step: string, work: () => void): void {
  try {
    work()
  } catch (error) {
    context.log('disk_refused', { step, code: codeOf(error) })
  }
}

/** What a worker thread is started with. `job` names the function that it runs on `data`. */
export interface WorkerStart {
  home: string
  config: Config
  job: 'capture' | 'background' | 'read' | 'partitions'
  data: unknown
}

export function startWorker(context: Context, job: WorkerStart['job'], data: unknown, limits: ResourceLimits): Worker {
  const workerData: WorkerStart = { home: context.home, config: context.config, job, data }
  // On Windows a worker's own copy of the variables would heed letter case, and so lack PATH, which is spelled Path.
  return new Worker(context.plugins.workerFile, { workerData, env: SHARE_ENV, resourceLimits: limits })
}
