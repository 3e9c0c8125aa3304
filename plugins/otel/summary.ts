import { increment } from '../../src/plugin.ts'
import type { DescribedSpan } from './conventions.ts'
import type { Rejection } from './encoding.ts'
import type { Outbox, Selection } from './outbox.ts'
import type { Endpoint } from './settings.ts'

/** What a send did, or would do. `hyp otel send --json` prints it. */
export interface Summary {
  to: string
  text: boolean
  since: string
  spans: { turns: number; model_calls: number; tool_calls: number }
  repos: { repo: string | null; spans: number }[]
  rejected: Rejection
  /** Sessions with work that has not finished. */
  waiting_sessions: number
  withheld: { sessions: number; imported_sessions: number }
}

export class Tally {
  readonly rejected: Rejection = { spans: 0, reason: '' }
  readonly #operations = new Map<unknown, number>()
  readonly #repos = new Map<string | null, number>()

  add(spans: DescribedSpan[], rejection?: Rejection): void {
    for (const { attributes } of spans) {
      increment(this.#operations, attributes['gen_ai.operation.name'])
      increment(this.#repos, attributes['hyp.repo']?.toString() ?? null)
    }
    if (!rejection?.spans) return
    this.rejected.spans += rejection.spans
    this.rejected.reason = rejection.reason
  }

  summary({ address }: Endpoint, { text, since }: Selection, { left }: Outbox): Summary {
    const count = (operation: string) => this.#operations.get(operation) ?? 0
    return {
      to: address,
      text,
      since: new Date(since).toISOString(),
      spans: { turns: count('invoke_agent'), model_calls: count('chat'), tool_calls: count('execute_tool') },
      repos: [...this.#repos].map(([repo, spans]) => ({ repo, spans })).sort((a, b) => b.spans - a.spans),
      rejected: this.rejected,
      waiting_sessions: left.waiting.size,
      withheld: { sessions: left.withheld, imported_sessions: left.imported },
    }
  }
}
