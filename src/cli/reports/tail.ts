import { setTimeout as sleep } from 'node:timers/promises'
import { openHistory } from '../../backfill/catch-up.ts'
import { oneLine, wholeNumberUpTo } from '../../base/index.ts'
import type { Command, Host } from '../../plugin.ts'
import { follower } from '../../query/follow.ts'
import { idShortener } from '../../query/ids.ts'
import { MESSAGE_COLUMNS, type MessageRow } from '../../query/parts.ts'
import { type Format, formatLines } from '../output/formats.ts'
import { writeLines } from '../output/terminal.ts'
import { clip } from '../output/width.ts'
import { MOST_ROWS, type ReportOptions, reportOptions } from './options.ts'
import { openContext, type ReportContext, toRows } from './report.ts'

const BACKLOG = 10
const POLL_MS = 500
const LONGEST_POLL_MS = 3000
/** Without a daemon each poll checks every rollout, so the pause grows with the poll's duration to limit CPU use. */
const REST_PER_POLL_TIME = 4
const WIDEST = 500
const HEADER_LINES: Partial<Record<Format, number>> = { csv: 1, md: 2 }

export default function tailCommand(command: Command, host: Host): void {
  command.option(
    '-n, --lines <count>',
    `start with this many earlier messages (default: ${BACKLOG}, or all with --since)`,
    wholeNumberUpTo('--lines', MOST_ROWS),
  )
  reportOptions(command).action(async (options: ReportOptions & { lines?: number }) => {
    const context = await openContext(host, options)
    const { filter, screen } = context
    const next = follower(filter, options.lines ?? (filter.since === undefined ? BACKLOG : Number.MAX_SAFE_INTEGER))
    // The output has no end, so a JSON array could never be closed.
    const format = options.format === 'json' ? 'jsonl' : options.format
    if (process.stderr.isTTY) console.error('Following new messages. Ctrl-C stops.')
    const summarise = summariser()
    let restMs = POLL_MS
    for (let skip = 0; ; skip = HEADER_LINES[format] ?? 0) {
      const messages = next(context.db)
      const lines =
        format === 'table'
          ? summarise(context, messages)
          : formatLines(toRows(messages, MESSAGE_COLUMNS), format, screen)
      await writeLines([...lines].slice(skip))
      context.db.close()
      if (filter.until !== undefined && Date.now() >= filter.until) return
      await sleep(restMs)
      const started = Date.now()
      // Opened again each time, since the store may not have existed before.
      context.db = await openHistory(host, options)
      restMs = Math.min(Math.max(POLL_MS, REST_PER_POLL_TIME * (Date.now() - started)), LONGEST_POLL_MS)
    }
  })
}

/** One line for each message, under a line for each day. */
function summariser(): (context: ReportContext, messages: MessageRow[]) => string[] {
  let shownDay = ''
  return ({ db, zone, screen }, messages) => {
    const shorten = idShortener(db)
    return messages.flatMap(({ created_at, thread_id, kind, tool_name, text }) => {
      const at = Date.parse(created_at ?? '')
      const [day = '', time] = new Date(at + zone(at)).toISOString().split(/[T.]/)
      const heading = day === shownDay ? [] : [screen.paint('bold', day)]
      shownDay = day
      const content = `${tool_name ? `${tool_name}: ` : ''}${(text ?? '').slice(0, 2 * WIDEST)}`
      const summary = oneLine(`${time}  ${shorten(thread_id)}  ${kind.padEnd(11)}  ${content}`)
      const line = clip(summary, Math.min(screen.width, WIDEST))
      return [...heading, kind === 'answer' ? line : screen.paint(kind === 'prompt' ? 'green' : 'dim', line)]
    })
  }
}
