import { ByteWriter, ParquetWriter, type SchemaElement } from 'hyparquet-writer'
import type { NamedColumn, ValueType } from './columns.ts'
import { compress } from './text.ts'

export type ParquetColumn = Pick<NamedColumn, 'name' | 'type'> & Partial<Pick<NamedColumn, 'isUnique'>>

/** In a smaller row group, the pages of other columns are too short to repay compressing. */
const ROWS_WORTH_COMPRESSING = 20
/** A page holds many texts. On those, zstd's usual level saves about a fifteenth over its fastest, in the same time. */
const COMPRESSORS = { ZSTD: (page: Uint8Array) => compress(page, 3) }
const ROW_GROUP = { rows: 100_000, characters: 8_000_000 }

const ELEMENTS = {
  text: { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
  integer: { type: 'INT64' },
  real: { type: 'DOUBLE' },
  time: {
    type: 'INT64',
    converted_type: 'TIMESTAMP_MILLIS',
    logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: true, unit: 'MILLIS' },
  },
} as const

/** Yields the file in pieces, one row group at a time. */
export function* encodeParquet(columns: readonly ParquetColumn[], rows: Iterable<unknown[]>): Generator<Uint8Array> {
  const schema: SchemaElement[] = [
    { name: 'root', num_children: columns.length },
    ...columns.map(({ name, type }) => ({ name, repetition_type: 'OPTIONAL' as const, ...ELEMENTS[type] })),
  ]
  const bytes = new ByteWriter()
  const writer = new ParquetWriter({ writer: bytes, schema, codec: 'ZSTD', compressors: COMPRESSORS })
  const drain = () => {
    const piece = bytes.getBytes().slice()
    bytes.index = 0
    return piece
  }
  for (const group of rowGroups(rows)) {
    if (writer.num_rows) yield drain()
    const columnData = columns.map(({ name, type, isUnique = false }, index) => {
      return {
        name,
        data: group.map((row) => cell(row[index], type, isUnique)),
        // Engines skip row groups by session and time. On other columns, statistics only cost time.
        statistics: type === 'time' || name === 'session_id',
        offsetIndex: false,
        encoding: isUnique ? ('PLAIN' as const) : undefined,
        codec: isUnique || group.length >= ROWS_WORTH_COMPRESSING ? undefined : ('UNCOMPRESSED' as const),
      }
    })
    writer.write({ columnData, rowGroupSize: group.length })
  }
  writer.finish()
  yield drain()
}

/** Text may be given as UTF-8. Where no dictionary is sought, Buffer encodes it faster than the writer would. */
function cell(value: unknown, type: ValueType, asBytes: boolean): unknown {
  if (value === null || value === undefined) return null
  if (value instanceof Uint8Array) return value
  if (type === 'text') return asBytes ? Buffer.from(String(value)) : String(value)
  if (type === 'time') return BigInt(Date.parse(String(value)))
  return type === 'integer' ? BigInt(Math.round(Number(value))) : Number(value)
}

function* rowGroups(rows: Iterable<unknown[]>): Generator<unknown[][]> {
  let group: unknown[][] = []
  let characters = 0
  for (const row of rows) {
    group.push(row)
    for (const value of row) if (typeof value === 'string' || value instanceof Uint8Array) characters += value.length
    if (group.length < ROW_GROUP.rows && characters < ROW_GROUP.characters) continue
    yield group
    group = []
    characters = 0
  }
  if (group.length) yield group
}
