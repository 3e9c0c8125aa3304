// The search index holds the text of three tables. A key is a row id of the index, and says which table and row it is for.
// The triggers in migrations.ts use the same keys, so they are part of the stored format.

const INDEXED_TABLES = {
  part: { factor: 2, offset: 0 },
  command: { factor: 2, offset: 1 },
  file_change: { factor: -1, offset: 0 },
}

export type IndexedTable = keyof typeof INDEXED_TABLES

export const indexKey = (table: IndexedTable, id: number): number =>
  INDEXED_TABLES[table].factor * id + INDEXED_TABLES[table].offset

/** As SQL: the name of a key's table, and the id of its row there. */
export const tableOfKey = (key: string): string => `iif(${key} < 0, 'file_change', iif(${key} % 2, 'command', 'part'))`
export const idOfKey = (key: string): string => `iif(${key} < 0, -${key}, ${key} / 2)`
