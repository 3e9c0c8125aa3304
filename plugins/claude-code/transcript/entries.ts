// Decodes one line of a transcript.
import {
  asFolder,
  asObject,
  asText,
  asTime,
  isBlank,
  type JsonObject,
  readLines,
  readObject,
} from '../../../src/plugin.ts'

export interface Entry {
  type: string
  /** Only the lines of the conversation have one. */
  uuid: string | null
  at: number | null
  sessionId: string | null
  /** Undefined if the line states none, and null if what it states is no folder. */
  cwd: string | null | undefined
  fields: JsonObject
}

export type Decoded =
  | { kind: 'blank' | 'damaged' | 'oversized'; entry?: undefined }
  | { kind: 'known' | 'unknown' | 'oversized'; entry: Entry }

const CONVERSATION = new Set(['user', 'assistant', 'system', 'attachment'])

/** Most of these repeat what the conversation holds, or are the CLI's own state. `cost-state` is a running total. */
const OTHER_TYPES = new Set(
  `progress summary ai-title custom-title api-request api-request-shape api-request-blob api-request-route
   queue-operation last-prompt call-started tools-used cost-state agent-name agent-color agent-setting mode
   permission-mode file-history-snapshot worktree-state relocated fork-context-ref atis-latch tag pr-link`.split(/\s+/),
)

export const isConversation = ({ type }: Entry): boolean => CONVERSATION.has(type)

export function entryOf(fields: JsonObject): Entry {
  return {
    type: asText(fields.type) ?? 'unnamed',
    uuid: asText(fields.uuid),
    at: asTime(fields.timestamp),
    sessionId: asText(fields.sessionId),
    cwd: fields.cwd === undefined ? undefined : asFolder(fields.cwd),
    fields,
  }
}

/** `bytes` is null for a line that is over the size limit. A line that is too deep still gives what is around that part. */
export function decodeLine(bytes: Buffer | null): Decoded {
  if (!bytes) return { kind: 'oversized' }
  const { object, isOverLimit } = readObject(bytes.toString())
  if (!object) return { kind: isOverLimit ? 'oversized' : isBlank(bytes) ? 'blank' : 'damaged' }
  const entry = entryOf(object)
  if (isOverLimit) return { kind: 'oversized', entry }
  return { kind: isConversation(entry) || OTHER_TYPES.has(entry.type) ? 'known' : 'unknown', entry }
}

/** The CLI writes its own errors and notices as responses of this model. */
export const isSynthetic = ({ fields }: Entry): boolean => asObject(fields.message).model === '<synthetic>'

/** The lines of the conversation, with their offsets. Lines with none of the `wanted` texts are passed over unparsed. */
export function* conversationIn(file: string, wanted = ['"uuid"']): Generator<Entry & { start: number; end: number }> {
  for (const { bytes, start, end } of readLines(file)) {
    const entry = wanted.some((each) => bytes?.includes(each)) ? decodeLine(bytes).entry : undefined
    if (entry && isConversation(entry)) yield { start, end, ...entry }
  }
}

const UUID_FIELD = Buffer.from('"uuid":')
const UUID_VALUE = /^\s*"([^"]+)"/

/** The uuids in a file before `until`, found without parsing it. Those in nested objects are among them. */
export function uuidsIn(file: string, until = Infinity): Set<string> {
  const uuids = new Set<string>()
  for (const { bytes, start } of readLines(file)) {
    if (start >= until) break
    for (let at = bytes?.indexOf(UUID_FIELD) ?? -1; bytes && at >= 0; at = bytes.indexOf(UUID_FIELD, at + 1)) {
      const from = at + UUID_FIELD.length
      const uuid = UUID_VALUE.exec(bytes.toString('latin1', from, from + 80))?.[1]
      if (uuid) uuids.add(uuid)
    }
  }
  return uuids
}
