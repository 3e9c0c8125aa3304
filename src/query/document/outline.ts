// A transcript as the blocks that each of its formats draws.
import { plural } from '../../base/index.ts'
import type { PartKind } from '../../records/index.ts'
import type { CommitRow } from '../blame/commits.ts'
import { duration, money, roughly } from '../figures.ts'
import type { Effects, Transcript, TranscriptPart, TranscriptTurn } from '../transcript.ts'
import type { TreeRow } from '../tree.ts'
import type { Totals } from '../usage.ts'
import { clockTime, type Zone } from '../zone.ts'

export interface PartBlock {
  type: 'part'
  kind: PartKind
  label: string
  text: string
  /** True if the text was folded away, or was never recorded. */
  isAbsent: boolean
  /** Written for a person to read, so it is always shown whole. */
  isProse: boolean
  failed: boolean
}

/** A command that was run, or a file that was changed. */
export interface EffectBlock {
  type: 'effect'
  text: string
  /** Follows the text, and is never cut. */
  ending: string
  failed: boolean
}

export type Block = PartBlock | EffectBlock | { type: 'turn' | 'notice'; text: string }

export interface Outline {
  title: string
  facts: string[]
  blocks: Block[]
}

const LABELS: Record<PartKind, string> = {
  prompt: 'You',
  task: 'Task',
  answer: 'Assistant',
  reasoning: 'Reasoning',
  tool_call: 'Call',
  tool_result: 'Result',
  context: 'Context',
  compaction: 'Summary of earlier history',
  attachment: 'Attachment',
  unknown: 'Unknown item',
}

const PROSE: PartKind[] = ['prompt', 'task', 'answer']

const joined = (...facts: (string | false | null | undefined)[]) => facts.filter(Boolean).join(' · ')

const after = (fact: string | false | null) => (fact ? ` · ${fact}` : '')

const spent = ({ responses, input_tokens, output_tokens, cost_usd, unpriced_tokens }: Totals) =>
  responses > 0 &&
  joined(
    `${roughly((input_tokens ?? 0) + (output_tokens ?? 0))} tokens`,
    cost_usd === null ? 'unpriced' : `${money(cost_usd)}${unpriced_tokens ? ', partly unpriced' : ''}`,
  )

type Clock = (at: string | null) => string | null

/** `children` are the subagents and forks, which have transcripts of their own. */
export function outline(transcript: Transcript, children: TreeRow[], commits: CommitRow[], zone: Zone): Outline {
  const { thread, parts } = transcript
  const when: Clock = (at) => at && clockTime(Date.parse(at), zone)
  const why = thread.cwd ? '' : '. Its folder is unknown, or it came from a lake without text'
  return {
    title: thread.title ?? thread.agent_name ?? 'Transcript',
    facts: [
      ...factsOf(transcript, children, when),
      ...commits.map(({ commit, subject }) => joined(`Commit ${commit.slice(0, 12)}`, subject)),
    ],
    blocks: parts.length
      ? [...blocksOf(transcript, when)]
      : [{ type: 'notice', text: `No recorded text matches${why}` }],
  }
}

function factsOf({ thread, totals }: Transcript, children: TreeRow[], when: Clock): string[] {
  const { thread_id, parent_thread_id: parent, forked_from_thread_id: source } = thread
  return [
    joined(thread_id, parent && `${thread.agent}, under ${parent}`),
    joined(when(thread.started_at), thread.cwd, thread.git_branch),
    joined(
      totals.responses > 0 && plural(totals.responses, 'response'),
      spent(totals),
      !!totals.subscription_tokens && 'API-equivalent estimate',
    ),
    !parent && source ? `Fork of ${source}` : '',
    ...children.map((child) =>
      joined(child.relation === 'fork' ? 'Fork' : `Subagent ${child.agent}`, child.thread_id, spent(child)),
    ),
  ].filter(Boolean)
}

function* blocksOf({ parts, turns }: Transcript, when: Clock): Generator<Block> {
  const unopened = new Map(turns.map((turn) => [`${turn.thread_id}/${turn.turn_id}`, turn]))
  let previous: TranscriptPart | undefined
  for (const part of parts) {
    if (part.thread_id !== previous?.thread_id && (part.inherited || previous)) {
      const text = part.inherited ? `Inherited from ${part.thread_id}, where its cost counts` : 'The fork begins here'
      yield { type: 'notice', text }
    }
    const key = `${part.thread_id}/${part.turn_id}`
    const turn = unopened.get(key)
    if (turn) {
      unopened.delete(key)
      yield turnBlock(turn, when(turn.started_at), part.inherited)
      yield* effectBlocks(turn)
    }
    yield partBlock(part)
    yield* effectBlocks(part)
    previous = part
  }
}

const turnBlock = (turn: TranscriptTurn, when: string | null, inherited: boolean): Block => ({
  type: 'turn',
  text:
    joined(
      when,
      turn.model,
      turn.duration_ms !== null && duration(turn.duration_ms),
      spent(turn),
      turn.status !== 'completed' && turn.status.replace('_', ' '),
      inherited && 'inherited',
    ) || 'Turn',
})

const partBlock = ({ kind, tool_name, text, failed }: TranscriptPart): Block => ({
  type: 'part',
  kind,
  label: LABELS[kind] + after(tool_name) + after(failed === 1 && 'failed'),
  text: (text ?? '').replaceAll('\r\n', '\n').trimEnd(),
  isAbsent: text === null,
  isProse: PROSE.includes(kind),
  failed: failed === 1,
})

function* effectBlocks({ commands, files }: Effects): Generator<EffectBlock> {
  for (const { command, exit_code, duration_ms } of commands) {
    const ending =
      after(exit_code !== null && `exit ${exit_code}`) + after(duration_ms !== null && duration(duration_ms))
    yield { type: 'effect', text: `$ ${command}`, ending, failed: !!exit_code }
  }
  for (const { path, change } of files)
    yield { type: 'effect', text: `± ${path}`, ending: after(change), failed: false }
}
