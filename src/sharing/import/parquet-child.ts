// The process that decodes Parquet for parquet-reader.ts. It answers each message with the next rows of a file.
import { asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects, parquetSchema } from 'hyparquet'
import { compressors as bundled } from 'hyparquet-compressors'
import { codeOf, HypError, manualPage, mostUnpackedBytes, unzstd, withCommas } from '../../base/index.ts'
import { startWatchdog } from '../../base/watchdog.ts'
import type { ParquetReply, ParquetRequest, ParquetSource } from './parquet-reader.ts'
import type { Row } from './records.ts'

/** A real row takes several bytes, for its id or its time alone. */
const ROWS_PER_BYTE = 10
/** The importing process holds this much at a time. */
const BATCH = { rows: 10_000, characters: 8_000_000 }

const compressors = { ...bundled, ZSTD: unzstd }

const overLimit = (what: string) =>
  new HypError(`${what}, which is over the limit for its size (see ${manualPage('limits.md')})`)

async function* batchesOf(source: ParquetSource): AsyncGenerator<Row[], undefined> {
  const file = typeof source === 'string' ? await asyncBufferFromFile(source) : new Uint8Array(source).buffer
  const metadata = await parquetMetadataAsync(file)
  // No table has a nested column.
  const columns = parquetSchema(metadata).children.flatMap(({ element, children }) =>
    children.length ? [] : element.name,
  )
  const missing = ['session_id', 'host'].find((name) => !columns.includes(name))
  if (missing) throw new HypError(`it has no ${missing} column, so 'hyp export' did not write it`)
  const claimed = metadata.row_groups.reduce((sum, group) => sum + Math.abs(Number(group.num_rows)), 0)
  if (claimed > ROWS_PER_BYTE * file.byteLength) throw overLimit(`it claims ${withCommas(claimed)} rows`)

  let [rowStart, room] = [0, mostUnpackedBytes(file.byteLength)]
  for (const group of metadata.row_groups) {
    const rowEnd = rowStart + Number(group.num_rows)
    const rows = await parquetReadObjects({ file, metadata, compressors, columns, rowStart, rowEnd })
    rowStart = rowEnd
    room -= rows.reduce((sum, row) => sum + charactersIn(row), 0)
    if (room < 0) throw overLimit('it unpacks to too much text')
    yield* inBatches(rows)
  }
}

const charactersIn = (row: Row) =>
  Object.values(row).reduce<number>(
    (sum, cell) => sum + (typeof cell === 'string' || cell instanceof Uint8Array ? cell.length : 0),
    0,
  )

function* inBatches(rows: Row[]): Generator<Row[]> {
  let [start, characters] = [0, 0]
  for (const [index, row] of rows.entries()) {
    characters += charactersIn(row)
    const end = index + 1
    if (end < rows.length && end - start < BATCH.rows && characters < BATCH.characters) continue
    yield rows.slice(start, end)
    start = end
    characters = 0
  }
}

function reasonOf(error: unknown): string {
  if (error instanceof HypError) return error.message
  return /^E[A-Z]+$/.test(codeOf(error)) ? `it cannot be read (${codeOf(error)})` : 'it is damaged, or is not Parquet'
}

const reply = (message: ParquetReply) => process.send?.(message)
let batches: ReturnType<typeof batchesOf> | undefined

startWatchdog(Number(process.argv[2]))
// Columns are decoded side by side, so one can still fail after another's failure has been answered.
process.on('unhandledRejection', () => {})
process.on('message', ({ open }: ParquetRequest) => {
  if (open) batches = batchesOf(open)
  batches?.next().then(
    ({ value }) => reply({ rows: value ?? null }),
    (error) => reply({ refusal: reasonOf(error) }),
  )
})
