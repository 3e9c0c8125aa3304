// The rows that may leave this machine, and what it takes to send them, which plugins get from `host.sharing()`.
export { backfillInUse } from '../backfill/backfill-in-use.ts'
export { ensureHome } from '../config/home.ts'
export { loadConfig } from '../config/load.ts'
export { SharedHistory } from '../sharing/shared-history.ts'
export { SHARED_TABLES as TABLE_NAMES } from '../store/columns.ts'
export { encodeParquet } from '../store/parquet.ts'
export { sharedTables } from '../store/shared-rows.ts'
export * from './http.ts'
