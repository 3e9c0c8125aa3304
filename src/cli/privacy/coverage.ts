// Describes the stored rows that a rule or a purge covers.
import { plural } from '../../base/index.ts'
import { totalRows } from '../../privacy/purge.ts'
import type { RestrictedClass } from '../../records/index.ts'
import type { RowCounts } from '../../store/purge.ts'
import { say } from '../output/terminal.ts'

export const describeRows = ({ sessions, messages, responses, exchanges }: RowCounts): string =>
  `${plural(messages, 'message')}, ${plural(responses, 'response')} and ${plural(exchanges, 'exchange')} in ${plural(sessions, 'session')}`

/** `purgeFlag` deletes all that an `ignore` rule covers. A `local-only` rule asks for nothing to be deleted. */
export function sayCoverage(rows: RowCounts, restriction: RestrictedClass, purgeFlag = '--ignored'): void {
  say(`Stored rows that it covers: ${totalRows(rows)} (${describeRows(rows)}).`)
  if (!totalRows(rows) || restriction === 'local-only') return
  const flag = restriction === 'ignore' ? purgeFlag : '--ignored'
  say(`They stay. To delete what the rule would have kept out, run: hyp purge ${flag}`)
}
