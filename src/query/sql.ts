// The user's own SQL: one statement that only reads.
import { codeOf, type Database, HypError, isDamage, messageOf, type Statement } from '../base/index.ts'
import { refusePrivateTables, TABLES_HINT } from './private-tables.ts'
import type { Cell, Rows } from './rows.ts'
import { addSqlFunctions } from './sql-functions.ts'
import { refuseWrongTimeComparison } from './time-comparisons.ts'

const READ_ONLY = 'only a statement that reads can run here, such as SELECT.'

/** How MySQL, DuckDB, psql and SQLite's own shell are asked for their tables. */
const ASKS_FOR_TABLES = /^\s*(show\b|describe\b|desc\b|\\d|\.(tables|schema)\b)/i

/** Rows are read as they are asked for. A repeated column name gets a suffix, as in `id:1`. */
export function runSql(db: Database, sql: string): Rows {
  const statement = prepareSql(db, sql)
  return { columns: distinct(statement.columns().map(({ name }) => name)), rows: readRows(statement) }
}

export function prepareSql(db: Database, sql: string): Statement<unknown[]> {
  addSqlFunctions(db)
  // SQLite would stop at the NUL, and run the first half of the statement.
  if (sql.includes('\0')) throw new HypError('the SQL holds a NUL character. Save it as UTF-8 text.')
  if (ASKS_FOR_TABLES.test(sql)) throw new HypError(`SQLite has no such statement. ${TABLES_HINT}`)
  let statement: Statement<unknown[]>
  try {
    statement = db.prepare(sql)
  } catch (error) {
    // A private table lacks most columns of the public one.
    if (/^no such column/.test(messageOf(error))) refusePrivateTables(db, sql)
    throw explain(error)
  }
  // SQLite counts ATTACH as read-only, so a statement must also return rows.
  if (!statement.readonly || !statement.reader) throw new HypError(READ_ONLY)
  refusePrivateTables(db, sql)
  refuseWrongTimeComparison(sql)
  return statement.raw().safeIntegers()
}

function* readRows(statement: Statement<unknown[]>): Generator<Cell[]> {
  try {
    for (const row of statement.iterate()) yield row.map(toCell)
  } catch (error) {
    throw explain(error)
  }
}

function toCell(value: unknown): Cell {
  if (typeof value === 'bigint' && Number.isSafeInteger(Number(value))) return Number(value)
  return Buffer.isBuffer(value) ? value.toString('hex') : (value as Cell)
}

function distinct(names: string[]): string[] {
  const taken = new Set<string>()
  for (const name of names) {
    let free = name
    for (let n = 1; taken.has(free); n++) free = `${name}:${n}`
    taken.add(free)
  }
  return [...taken]
}

function explain(error: unknown): Error {
  if (error instanceof HypError) return new HypError(error.message)
  if (isDamage(error)) return new HypError(`the store is damaged (${codeOf(error)}). Run 'hyp doctor'.`)
  const message = messageOf(error).replace(/\s+/g, ' ').slice(0, 500)
  if (/more than one statement/.test(message)) return new HypError('give one SQL statement at a time.')
  if (/contains no statements/.test(message)) return new HypError('the SQL is empty. Try: SELECT * FROM sessions', 2)
  if (/^(Too few|Missing named) parameter/.test(message)) {
    return new HypError('the SQL has a parameter. Write its value in its place.')
  }
  if (/^cannot modify/.test(message) || codeOf(error) === 'SQLITE_READONLY') return new HypError(READ_ONLY)
  const hint = /^no such (table|column)/.test(message) ? ` ${TABLES_HINT}` : ''
  return new HypError(`SQL error: ${message}${message.endsWith('?') ? '' : '.'}${hint}`)
}
