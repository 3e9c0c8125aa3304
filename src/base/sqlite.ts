import fs from 'node:fs'
import { createRequire } from 'node:module'
import path from 'node:path'
import type BetterSqlite3 from 'better-sqlite3'
import { codeOf, HypError } from './errors.ts'
import { makePrivateFolder } from './files.ts'
import { retryWhile } from './retry.ts'

export type Database = BetterSqlite3.Database
export type Statement<Row = unknown> = BetterSqlite3.Statement<unknown[], Row>

const require = createRequire(import.meta.url)

/** Version 13 crashes on Node 20, and version 12 needs an install script that newer npm does not run. */
const PACKAGE = Number.parseInt(process.versions.node, 10) >= 22 ? 'better-sqlite3-13' : 'better-sqlite3'

export function openSqlite(file: string, options?: BetterSqlite3.Options): Database {
  try {
    return new (require(PACKAGE) as typeof BetterSqlite3)(file, options)
  } catch (error) {
    if (codeOf(error).startsWith('SQLITE_')) throw error
    throw new HypError(
      `SQLite did not load on Node ${process.versions.node} (${codeOf(error)}). Install hyp again with this Node, and let npm run install scripts.`,
    )
  }
}

/** Another connection holds the lock. */
export const isBusy = (error: unknown): boolean => codeOf(error).startsWith('SQLITE_BUSY')

export const isDamage = (error: unknown): boolean => /^SQLITE_(CORRUPT|NOTADB)/.test(codeOf(error))

export const retryWhileBusy = <Result>(work: () => Result, waitMs: number, pauseMs: number): Result =>
  retryWhile(isBusy, work, { waitMs, pauseMs })

/**
 * Creates an empty file that only the user can read. SQLite gives its WAL the same mode. An existing file is not opened,
 * because closing any descriptor of it would drop this process's locks.
 */
export function ensurePrivateDatabase(file: string): void {
  if (!fs.existsSync(file)) fs.closeSync(fs.openSync(file, 'a', 0o600))
}

/**
 * Returns the function that releases the lock, or null if another process holds it. Keep that function reachable: the
 * lock is also released when it is garbage collected.
 */
export function tryLock(file: string, waitMs = 100): (() => void) | null {
  ensurePrivateDatabase(file)
  if (fs.statSync(file).size > 0) fs.truncateSync(file)
  const db = openSqlite(file, { timeout: waitMs })
  try {
    db.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE')
    return () => db.close()
  } catch (error) {
    db.close()
    if (isBusy(error)) return null
    throw error
  }
}

/** Does `work` while no other process can. If one holds the lock, it throws an error with the code `busy.code`. */
export async function withLock<Result>(
  file: string,
  busy: { job: string; code: string; waitMs?: number },
  work: () => Promise<Result>,
): Promise<Result> {
  makePrivateFolder(path.dirname(file))
  const release = tryLock(file, busy.waitMs)
  if (release) return work().finally(release)
  const message = `another ${busy.job} is running, perhaps the daemon's. Try again when it has finished.`
  throw Object.assign(new HypError(message), { code: busy.code })
}

/** It creates nothing. */
export function isLocked(file: string): boolean {
  if (!fs.existsSync(file)) return false
  const db = openSqlite(file, { readonly: true, timeout: 0 })
  try {
    db.pragma('user_version')
    return false
  } catch (error) {
    return isBusy(error)
  } finally {
    db.close()
  }
}
