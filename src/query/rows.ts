// Rows as every format takes them, and the two encodings that the CLI, the page and exports share.
import { printable } from '../base/index.ts'

/** A `bigint` is an integer that a number cannot hold exactly. */
export type Cell = string | number | bigint | null

export interface Rows {
  columns: string[]
  rows: Iterable<Cell[]>
}

const FORMULA = /^(?:[\t\r]|\s*[=+\-@＝＋－＠])/

/** One line, without its ending. Text that a spreadsheet would run gets a leading apostrophe; NULL is an empty cell. */
export const csvLine = (cells: readonly unknown[]): string => cells.map(csvCell).join(',')

/** A cell's own CRLF is a line break, and stays. */
export const printableCsvLine = (cells: readonly unknown[]): string =>
  csvLine(cells).split('\r\n').map(printable).join('\r\n')

function csvCell(cell: unknown): string {
  if (typeof cell !== 'string') return `${cell ?? ''}`
  const text = FORMULA.test(cell) ? `'${cell}` : cell
  // Semicolons and tabs separate cells in some spreadsheets.
  return text === '' || /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text
}

/** One JSON object, with its keys in the order of the columns and every digit of a large integer. */
export function jsonLine(columns: string[], cells: Cell[]): string {
  const encode = (cell: Cell = null) => (typeof cell === 'bigint' ? `${cell}` : JSON.stringify(cell))
  return `{${columns.map((name, index) => `${JSON.stringify(name)}:${encode(cells[index])}`).join(',')}}`
}
