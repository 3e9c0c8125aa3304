// The seam: all that a plugin may import from the core. docs/plugins.md is the guide.
import type { Command } from 'commander'
import type { Context } from './config/context.ts'
import type { Config } from './config/schema.ts'
import type { Client } from './records/client.ts'
import type { Headers, Projector } from './records/exchange.ts'
import type { NetworkFile, Variables } from './records/hooks.ts'
import type { Lake } from './records/lake.ts'
import type { Provider } from './records/provider.ts'
import type { Router } from './records/routing.ts'
import type { Source } from './records/source.ts'

export * from './attach/programs.ts'
export { fileBatch, typeName, unreadableFile } from './backfill/batches.ts'
export { type Checkpoint, loadCheckpoint, saveCheckpoint } from './backfill/checkpoint.ts'
export { orderByFamily, readByFamily, type ThreadFile } from './backfill/file-order.ts'
export { activeUntil, lastActivity } from './backfill/last-activity.ts'
export { isBlank, isCompressed, type Line, readLines } from './backfill/lines.ts'
export { isFaultOfArchive } from './backfill/zstd-file.ts'
export { confirm } from './base/confirm.ts'
export * from './base/digest.ts'
export * from './base/errors.ts'
export { cachedByFile } from './base/file-cache.ts'
export {
  isFile,
  makeFolder,
  nearestExisting,
  readSettingsFile,
  readSettingsText,
  removeAbandonedDrafts,
  saveFile,
  writeFileAtomically,
} from './base/files.ts'
export * from './base/folder.ts'
export { builtFile, manualPage } from './base/installation.ts'
export * from './base/json.ts'
export * from './base/json-scan.ts'
export { getOrCompute, increment, listIn, memoize } from './base/maps.ts'
export { wholeNumberUpTo } from './base/options.ts'
export { existsHere, expandHome, windowsProgram } from './base/platform.ts'
export { shell } from './base/shell.ts'
export type { Database } from './base/sqlite.ts'
export { ensurePrivateDatabase, openSqlite, withLock } from './base/sqlite.ts'
export * from './base/text.ts'
export * from './base/time.ts'
export { type Caller, callerOf, isDaySession, statedSession } from './capture/caller.ts'
export * from './capture/items.ts'
export { configFile, configuredPath, hostName, rootsOf } from './config/home.ts'
export { describeIssues } from './config/issues.ts'
export { publicUrl } from './gateway/target.ts'
export * from './policy/tool-places.ts'
export * from './pricing/library.ts'
export type * from './records/index.ts'
export { isPromptOrTask, signedLines, UNKNOWN_DIALECT } from './records/index.ts'
export type { Command, Config }

export type History = typeof import('./plugin-api/history.ts')

/** What the core lends to plugins and commands. */
export interface Host extends Context {
  /** The reports and read-only SQL. */
  history(): Promise<History>
  /** The rows that the policy lets leave this machine. */
  sharing(): Promise<typeof import('./plugin-api/sharing.ts')>
}

export type CommandGroup = 'spend' | 'find' | 'explore' | 'record' | 'privacy' | 'share' | 'maintain'

export interface CommandEntry {
  summary: string
  /** The job under which `hyp --help` names it. Without one it is listed apart, with its summary. */
  group?: CommandGroup
  /** Whole command lines, each with what it does. The help of a command or subcommand shows its own first three. */
  examples?: Record<string, string>
  /** Its default export adds the arguments, options and action. It is loaded only when the command is used. */
  load(): Promise<{ default(command: Command, host: Host): void | Promise<void> }>
}

/** Every command loads every plugin, so keep the module light and import the work inside the hooks. */
export interface Plugin {
  name: string
  /** The `client_name` of its rows, if that is not its name. `--client` takes either. */
  clientName?: string
  /** All its usage records are `isUnique`. An export does not state that, so `hyp import` learns it here. */
  hasUniqueUsage?: boolean
  /**
   * Throws a `HypError` if its table of `config.toml` is faulty, and must not use the network. It may return the table
   * with its defaults and without secrets, for `hyp config`, which otherwise hides the table's texts.
   */
  checkConfig?(host: Host): unknown
  /** Describes a model API to the gateway, and gives its prices. It runs in every command, so it must be quick. */
  provider?(host: Host): Provider
  variables?: Variables
  /** It runs on the relaying thread for each request, so it must be quick. */
  networkFile?(): NetworkFile | undefined
  /** The command line that routes its client through the gateway at `origin`, for `hyp daemon run` to print. */
  example?(origin: string): string
  /** Turns live exchanges into records. The first projector to claim a request has it; the user's come first. */
  projector?(host: Host): Projector | Promise<Projector>
  /** Reads a client's own files, for `hyp backfill <name>` and the daemon's watcher. */
  source?(host: Host): Source | Promise<Source>
  /** Routes a client through the gateway, for `hyp attach <name>`. */
  client?(host: Host): Client | Promise<Client>
  /**
   * Whether its client sent this request. Only those go to the upstream that the client was attached from. It runs on
   * the relaying thread, and `url` is the path with its query.
   */
  isOwnRequest?(url: string, headers: Headers): boolean
  /** Chooses each request's upstream. Returns nothing while it is not configured. */
  router?(host: Host): Router | undefined | Promise<Router | undefined>
  /** Opens the lake that `hyp import` was given. Returns nothing if the address is no lake of its own. */
  lake?(host: Host, address: string): Promise<Lake | undefined>
  /** Runs in the daemon, away from live traffic, until `stop` fires. */
  task?(host: Host, stop: AbortSignal): Promise<void>
  /** Removes the plugin's own data about what `hyp purge` has just deleted. If it throws, the purge has not finished. */
  afterPurge?(host: Host): Promise<void>
  commands?: Record<string, CommandEntry>
}
