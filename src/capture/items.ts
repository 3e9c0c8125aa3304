// What every projector does with an exchange and its items.

import { digestOf, increment } from '../base/index.ts'
import type { Context } from '../config/context.ts'
import type {
  CapturedRequest,
  CapturedResponse,
  HistoryRecord,
  ItemRecord,
  Placed,
  Provisional,
  TurnStatus,
} from '../records/index.ts'

/** Each part is a row, and capture stores nothing else until all the rows of an exchange are written. */
export const MOST_PARTS = { ofItem: 10_000, ofExchange: 100_000 }

export function countUnknown(host: Context, records: HistoryRecord[]): void {
  const items = records.filter((record) => record.type === 'item')
  const count = items.filter(({ resent, parts }) => !resent && parts.some(({ kind }) => kind === 'unknown')).length
  if (count) host.count('unknown_items', count)
}

/** Resent history may have no ids, so an item is known by its digest and by how often that has come before it. */
export function occurrenceCounter(): (
  digest: string,
  sighting: Provisional['sighting'],
) => Pick<ItemRecord, 'key' | 'provisional'> {
  const seen = new Map<string, number>()
  return (key, sighting) => ({ key, provisional: { occurrence: increment(seen, key), sighting } })
}

/** The row for a request's own instructions or list of tools. */
export function fieldRecord(
  field: 'instructions' | 'tools',
  text: string,
  placed: Placed & Pick<ItemRecord, 'cwd'>,
): ItemRecord {
  const key = `${field}:${digestOf(text)}`
  return { type: 'item', ...placed, key, role: 'system', parts: [{ kind: 'context', text }] }
}

export const endOf = (request: CapturedRequest, response: CapturedResponse): number =>
  Math.round(request.startedAt + response.durationMs)

/** A turn's status is inferred, because no request says that it is over. A retry opens it again. */
export function turnStatusAfter({ outcome }: CapturedResponse, goesOn: boolean): TurnStatus {
  if (outcome !== 'completed') return outcome === 'cancelled' ? 'aborted' : 'failed'
  return goesOn ? 'open' : 'completed'
}
