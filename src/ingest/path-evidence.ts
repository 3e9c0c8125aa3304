// Turns every path and remote that a row states into evidence for the policy, so that privacy never depends on a plugin's
// care.
import { asText, getOrCompute, type JsonObject, listIn } from '../base/index.ts'
import type { FolderReader } from '../policy/facts.ts'
import type { Evidence, ExchangeRecord, FolderRecord, HistoryRecord } from '../records/index.ts'
import { FIELDS_OF_RECORD } from '../store/columns.ts'
import type { ColumnKind } from '../store/tables.ts'

export type IngestRecord = HistoryRecord | ExchangeRecord

export type RowRecord = Exclude<IngestRecord, Evidence>

/** The value of a field that the registry names. */
export const fieldOf = (record: RowRecord, field: string): unknown => (record as unknown as JsonObject)[field]

/** A turn is judged as a whole, so evidence goes ahead of the first of its turn's rows, and takes that row's time. */
export function withPathEvidence(records: IngestRecord[], { foldersOfFile }: FolderReader): IngestRecord[] {
  const stated = new Set<string>()
  const firstOfTurn = new Map<string, RowRecord | FolderRecord>()
  const evidenceBefore = new Map<IngestRecord, FolderRecord[]>()
  const moved = new Set<IngestRecord>()
  for (const record of records) {
    if (record.type === 'lineage' || record.type === 'link') continue
    const { type, threadId, turnId } = record
    const isNew = (place: string) => !stated.has(`${threadId} ${place}`) && Boolean(stated.add(`${threadId} ${place}`))
    const isNewFile = (file: string) => isNew(`file ${file}`)
    const own = type === 'folders' ? record : placesIn(record)
    const paths = [...own.paths, ...(own.files ?? []).filter(isNewFile).flatMap(foldersOfFile)]
    const [newPaths, remote] = [paths.filter(isNew), own.remote && isNew(own.remote) ? own.remote : null]
    if (type === 'folders' && !record.ofTool && !record.files) continue
    // The files of a patch that names no turn are judged together too.
    const turn = turnId || (type === 'file_change' && `patch ${record.key}`)
    const first = turn ? getOrCompute(firstOfTurn, `${threadId} ${turn}`, () => record) : record
    if (type === 'folders') moved.add(record)
    if (!newPaths.length && !remote) continue
    const { ofTool } = own
    const pieces = listIn(evidenceBefore, first)
    const last = pieces.at(-1)
    // Each piece of evidence has the whole session judged again, so the tools of one turn share a piece.
    if (ofTool && !remote && last?.ofTool && !last.remote) for (const place of newPaths) last.paths.push(place)
    else
      pieces.push({
        type: 'folders',
        threadId,
        turnId,
        at: first.at ?? 0,
        paths: remote ? paths : newPaths,
        remote,
        ofTool,
      })
  }
  return records.flatMap((record) => [...(evidenceBefore.get(record) ?? []), ...(moved.has(record) ? [] : [record])])
}

function placesIn(record: RowRecord): Pick<FolderRecord, 'paths' | 'files' | 'remote' | 'ofTool'> {
  const { fields = [] } = FIELDS_OF_RECORD.get(record.type) ?? {}
  const values = (wanted: ColumnKind) =>
    fields.flatMap(({ kind, field }) => (kind === wanted && asText(fieldOf(record, field))) || [])
  const ofTool = record.type === 'command' || record.type === 'file_change'
  return { paths: values('folder'), files: values('file'), remote: values('repo')[0], ofTool }
}
