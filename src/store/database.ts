// Opens and migrates the database. Outside this folder, `Store` and `StoreReader` are the ways in.
import fs from 'node:fs'
import path from 'node:path'
import {
  codeOf,
  type Database,
  ensurePrivateDatabase,
  HypError,
  isDamage,
  openSqlite,
  retryWhileBusy,
} from '../base/index.ts'
import { ensureHome } from '../config/home.ts'
import { foldersOfFile } from '../policy/paths.ts'
import { isPath, nameOfRemote, repoOfRemote } from '../policy/remotes.ts'
import { addedText } from '../records/index.ts'
import { createViews, TABLE_NAMES } from './columns.ts'
import { restoreExclusions } from './exclusions.ts'
import { MIGRATIONS } from './migrations.ts'
import { claimHome } from './one-host.ts'
import { searchable } from './searchable.ts'
import { unpack } from './unpack.ts'

export const SCHEMA_VERSION = MIGRATIONS.length

export const databaseFile = (home: string): string => path.join(home, 'hyp.db')

const versionOf = (db: Database) => db.pragma('user_version', { simple: true }) as number

/** Creates or migrates the store. `waitMs` is how long a write waits for another writer. */
export function openForWriting(home: string, waitMs = 60_000): Database {
  ensureHome(home)
  claimHome(home)
  const file = databaseFile(home)
  ensurePrivateDatabase(file)
  return prepare(openSqlite(file, { timeout: waitMs }), (db) => {
    db.pragma('page_size = 8192')
    // Changing the journal mode ignores the busy timeout, and two processes may create the store at once.
    retryWhileBusy(() => db.pragma('journal_mode = WAL'), waitMs, 10)
    db.exec(`PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
      PRAGMA journal_size_limit = 16000000; PRAGMA wal_autocheckpoint = 2000`)
    // Without this, a row that OR REPLACE deletes would stay in the search index.
    db.pragma('recursive_triggers = ON')
    if (versionOf(db) !== SCHEMA_VERSION) migrate(db)
  })
}

/** Where there is no store yet, this is an empty one, and nothing is created. */
export function openForReading(home: string): Database {
  const file = databaseFile(home)
  if (!fs.existsSync(file)) return openInMemory().exec('PRAGMA query_only = ON')
  claimHome(home)
  return prepare(openSqlite(file, { readonly: true, timeout: 60_000 }), (db) => {
    if (needsWriter(db)) openForWriting(home).close()
  })
}

/** The store has an older format, or the process that was creating it was killed. */
function needsWriter(db: Database): boolean {
  try {
    return versionOf(db) < SCHEMA_VERSION
  } catch (error) {
    if (codeOf(error) === 'SQLITE_READONLY_ROLLBACK') return true
    throw error
  }
}

export const openInMemory = (): Database => prepare(openSqlite(':memory:'), migrate)

/** A newer hyp may migrate the store while this one has it open, so every write asks again. */
export function assertWritable(version: number): void {
  if (version <= SCHEMA_VERSION) return
  throw new HypError(`the store has format ${version}, and this hyp writes only ${SCHEMA_VERSION}. Upgrade hyp.`)
}

function prepare(db: Database, setUp: (db: Database) => void): Database {
  try {
    db.function('unpack', { deterministic: true }, (body) => (body instanceof Uint8Array ? unpack(body) : null))
    db.function('searchable', { deterministic: true }, (text) => searchable(text as string | null))
    db.function('added_text', { deterministic: true }, (diff) => addedText(diff as string | null))
    db.function('is_path', { deterministic: true }, (name) => Number(isPath(String(name))))
    setUp(db)
    return db
  } catch (error) {
    db.close()
    if (codeOf(error) === 'SQLITE_READONLY')
      throw new HypError(`${db.name} has to be upgraded, and is read-only. Make it writable, or work on a copy.`)
    if (!isDamage(error)) throw error
    throw Object.assign(new HypError(`${db.name} is damaged. Run 'hyp doctor'.`), { code: codeOf(error) })
  }
}

function migrate(db: Database): void {
  db.function('folders_of_file', (file) => JSON.stringify(foldersOfFile(file as string)))
  db.function('name_of_remote', (remote) => (remote ? nameOfRemote(remote as string) : null))
  db.function('repo_of_remote', (remote) => (remote ? repoOfRemote(remote as string) : null))
  db.transaction(() => {
    const version = versionOf(db)
    assertWritable(version)
    for (const name of TABLE_NAMES) db.exec(`DROP VIEW IF EXISTS ${name}`)
    for (const step of MIGRATIONS.slice(version)) db.exec(step)
    if (version === 0 && !db.memory) restoreExclusions(db)
    db.exec(createViews('VIEW'))
    db.pragma(`user_version = ${SCHEMA_VERSION}`)
  }).immediate()
}
