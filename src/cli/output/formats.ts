// Rows as lines of text, in each format that `--format` offers.
import { markdownText, printable } from '../../base/index.ts'
import { jsonLine, printableCsvLine, type Rows } from '../../query/rows.ts'
import { type Look, showCell, tableLines } from './table.ts'
import type { Screen } from './terminal.ts'

export const FORMATS = ['table', 'json', 'jsonl', 'csv', 'md'] as const

export type Format = (typeof FORMATS)[number]

/** No format lets a control character through, since a pipe often ends at a terminal. JSON's escapes lose nothing. */
export function formatLines(data: Rows, format: Format, screen: Screen, look: Look = {}): Iterable<string> {
  switch (format) {
    case 'table':
      return tableLines(data, screen, look)
    case 'json':
      return jsonArray(jsonLines(data))
    case 'jsonl':
      return jsonLines(data)
    case 'csv':
      return csvLines(data)
    case 'md':
      return markdownLines(data, look)
  }
}

function* jsonLines({ columns, rows }: Rows): Generator<string> {
  for (const row of rows) yield printable(jsonLine(columns, row))
}

function* jsonArray(objects: Iterable<string>): Generator<string> {
  let previous: string | undefined
  for (const object of objects) {
    yield previous === undefined ? '[' : `${previous},`
    previous = object
  }
  yield previous === undefined ? '[]' : `${previous}\n]`
}

function* csvLines({ columns, rows }: Rows): Generator<string> {
  yield printableCsvLine(columns)
  for (const row of rows) yield printableCsvLine(row)
}

function* markdownLines({ columns, rows }: Rows, look: Look): Generator<string> {
  const styles = columns.map((name) => ({ absent: '', heading: name, ...look.style?.(name) }))
  const line = (cells: string[]) => `| ${cells.map(markdownText).join(' | ')} |`
  yield line(styles.map(({ heading }) => heading))
  yield line(columns.map(() => '---'))
  for (const row of rows) yield line(styles.map((style, index) => showCell(style, row[index])))
}
