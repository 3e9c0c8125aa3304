import { inChunks } from '../../base/index.ts'
import type { Filter } from '../../query/filter.ts'
import { type Cell, csvLine, jsonLine, printableCsvLine } from '../../query/rows.ts'
import { sessions as matchingSessions } from '../../query/sessions.ts'
import type { NamedColumn } from '../../store/columns.ts'
import { encodeParquet } from '../../store/parquet.ts'
import type { SharedTable } from '../../store/shared-rows.ts'
import type { SharedHistory, Withheld } from '../shared-history.ts'
import { type ExportFormat, replaceExport } from './folder.ts'

export interface Exported {
  /** By table. */
  rows: Record<string, number>
  withheld: Withheld
}

type Encoder = (columns: NamedColumn[], rows: Iterable<Cell[]>) => Iterable<string | Uint8Array>

function* linesOf(head: string[], rows: Iterable<Cell[]>, line: (row: Cell[]) => string): Generator<string> {
  yield* head
  for (const row of rows) yield line(row)
}

const namesOf = (columns: NamedColumn[]) => columns.map(({ name }) => name)

const ENCODERS: Record<ExportFormat, Encoder> = {
  parquet: encodeParquet,
  jsonl(columns, rows) {
    const names = namesOf(columns)
    return inChunks(linesOf([], rows, (row) => jsonLine(names, row)))
  },
  csv: (columns, rows) => inChunks(linesOf([csvLine(namesOf(columns))], rows, printableCsvLine)),
}

/** Writes one file for each table. The filter chooses whole sessions: those that `hyp sessions` lists with it. */
export function exportHistory(history: SharedHistory, folder: string, format: ExportFormat, filter: Filter): Exported {
  return history.snapshot(() => {
    const ids = matchingSessions(history.db, filter).rows.map(({ session_id }) => session_id)
    const sessions = history.sessions(ids)
    const exported: Exported = { rows: {}, withheld: history.withheld(ids) }
    function* rowsOf(table: SharedTable) {
      let count = 0
      for (const session of sessions) {
        for (const row of history.rows(table, session)) {
          count++
          yield row
        }
      }
      exported.rows[table.name] = count
    }
    const files = history.tables.map(
      (table) => [`${table.name}.${format}`, ENCODERS[format](table.columns, rowsOf(table))] as const,
    )
    replaceExport(folder, new Map(files))
    return exported
  })
}
