// Evidence that comes late, out of order, or only in a copy.
import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import fs from 'node:fs'
import { test } from 'node:test'
import { Lanes, metadata } from '../support/lanes.ts'
import {
  call,
  environment,
  event,
  header,
  line,
  message,
  prompt,
  text,
  turn,
  uuid7,
  writeRollout,
  writeThread,
} from '../support/rollout.ts'

type Scene = {
  lanes: Lanes
  open: string
  secret: string
  ask(thread: string, words: string, more?: object, rest?: object): Promise<void>
}

/** Whatever `play` does, the control must be on disk afterwards and the canary must not. */
function keepsOut(name: string, play: (scene: Scene) => Promise<unknown>) {
  test(name, async () => {
    const lanes = new Lanes()
    const [open, secret] = [lanes.project('open'), lanes.project('canary-folder', '')]
    const ask: Scene['ask'] = (thread, words, more = {}, rest = {}) =>
      lanes.exchange({
        input: [environment(open), message('user', words)],
        metadata: metadata(thread, { ...more }),
        ...rest,
      })
    await play({ lanes, open, secret, ask })
    await lanes.backfill()
    assert.deepEqual(await lanes.onDisk(['control', 'canary']), ['control'])
  })
}

const under = (parent: string) => ({ session_id: parent, 'x-codex-parent-thread-id': parent })

keepsOut('a prewarm is not judged by turns that the rollout holds after it', async ({ lanes, open, secret, ask }) => {
  const [id, first] = [uuid7(), uuid7()]
  const file = writeRollout(lanes, id, [
    header(id, open),
    ...turn(open, 'hello', { id: first }),
    ...turn(secret, 'canary'),
  ])
  await ask(id, '', { turn_id: '' }, { body: { generate: false }, output: [] })
  await ask(id, 'control', { turn_id: first })
  fs.rmSync(file)
})

keepsOut("a subagent's request condemns what its parent recorded since it began", async ({ lanes, secret, ask }) => {
  const root = uuid7()
  await ask(root, 'control')
  const child = uuid7()
  const opening = header(child, secret, { parent_thread_id: root })
  await ask(root, 'canary')
  writeRollout(lanes, child, [opening])
  await ask(child, 'canary', under(root))
})

keepsOut("a root's first folder condemns a subagent that was seen before it", async ({ secret, ask }) => {
  const root = randomUUID()
  await ask(randomUUID(), 'canary', under(root))
  await ask(root, '', {}, { input: [environment(secret)] })
  await ask(uuid7(), 'control')
})

keepsOut(
  "a folder that only the request states also closes that turn's rollout lines",
  async ({ lanes, open, secret, ask }) => {
    const { id, file } = writeThread(lanes, open, ['control'])
    const turn_id = uuid7()
    fs.appendFileSync(file, text(turn(open, 'canary', { id: turn_id })))
    await ask(id, 'canary', { turn_id }, { body: { metadata: { cwd: secret } } })
  },
)

keepsOut('a clock that is set back does not take a line out of its turn', async ({ lanes, open, secret }) => {
  const { file } = writeThread(lanes, open, ['control'])
  const early = prompt('canary')
  fs.appendFileSync(file, text([line('turn_context', { turn_id: 't', cwd: secret }), early]))
})

keepsOut('a copied header speaks for a source whose file is gone', async ({ lanes, open, secret }) => {
  const [source, fork] = [randomUUID(), randomUUID()]
  writeRollout(lanes, fork, [header(fork, open, { forked_from_id: source }), header(source, secret), prompt('canary')])
  writeThread(lanes, open, ['control'])
})

keepsOut(
  'a fork of a subagent goes when the subagent turns out to be in an ignored session',
  async ({ lanes, open, secret }) => {
    const root = writeThread(lanes, secret, [])
    const child = uuid7()
    const opening = header(child, open, { parent_thread_id: root.id })
    writeThread(lanes, open, ['canary'], { forked_from_id: child, history_base: {} })
    writeThread(lanes, open, ['control'])
    await lanes.backfill()
    writeRollout(lanes, child, [opening])
  },
)

keepsOut('a title goes with the turns that it may describe', async ({ lanes, open, secret }) => {
  const { id, file } = writeThread(lanes, open, ['control'])
  const child = uuid7()
  const opening = header(child, secret, { parent_thread_id: id })
  fs.appendFileSync(file, text([event('thread_name_updated', { thread_name: 'canary' })]))
  await lanes.backfill()
  writeRollout(lanes, child, [opening])
})

keepsOut("a file's cursor never names an ignored folder", async ({ lanes, open, secret }) => {
  fs.appendFileSync(writeThread(lanes, open, ['control']).file, text([line('turn_context', { cwd: secret })]))
})

keepsOut(
  "a fork keeps its own work after its source is purged, and none of the source's",
  async ({ lanes, open, ask }) => {
    const [source, fork] = [randomUUID(), randomUUID()]
    await ask(source, 'canary')
    await lanes.run('purge', '--session', source, '--yes')
    const history = [
      environment(open),
      message('user', 'canary'),
      message('assistant', 'Noted.'),
      message('user', 'control', { id: randomUUID() }),
    ]
    await lanes.exchange({ input: history, metadata: metadata(fork, {}, { forked_from_thread_id: source }) })
    await ask(fork, '', {}, { input: history })
  },
)

keepsOut('ignoring a subagent that is not stored yet removes nothing of its parent', async ({ lanes, open }) => {
  const child = uuid7()
  const root = writeThread(lanes, open, ['control'])
  await lanes.backfill()
  await lanes.run('ignore', '--session', child)
  writeRollout(lanes, child, [header(child, open, { parent_thread_id: root.id }), prompt('canary')])
})

keepsOut('a secret is redacted as a JSON key too', ({ ask }) =>
  ask(uuid7(), 'control', {}, { body: { metadata: { [`ghp_canary${'a1B2'.repeat(9)}`]: 1 } } }),
)

keepsOut('a compaction does not part a prompt from the context that follows it', async ({ lanes, open, secret }) => {
  const { file } = writeThread(lanes, open, ['control'])
  const lines = [prompt('canary'), line('compacted', { message: 'In short.' }), line('turn_context', { cwd: secret })]
  fs.appendFileSync(file, text(lines))
})

keepsOut('context that was read just before its folder goes with that folder', async ({ lanes, open, secret }) => {
  const { file } = writeThread(lanes, open, ['control'])
  fs.appendFileSync(file, text([prompt('# AGENTS.md instructions\n\n<INSTRUCTIONS>canary</INSTRUCTIONS>')]))
  await lanes.backfill()
  fs.appendFileSync(file, text([line('response_item', environment(secret))]))
})

keepsOut('a rule that is added while the model answers holds for that answer', async ({ lanes, ask }) => {
  await ask(uuid7(), 'control')
  const other = lanes.project('other')
  const input = [environment(other), message('user', 'canary')]
  await ask(uuid7(), '', {}, { input, meanwhile: () => lanes.run('ignore', other) })
})

keepsOut('a marker that is deleted while the model answers still holds', async ({ secret, ask }) => {
  await ask(uuid7(), 'control')
  const input = [environment(secret), message('user', 'canary')]
  await ask(uuid7(), '', {}, { input, meanwhile: () => fs.rmSync(secret, { recursive: true }) })
})

keepsOut('a rule that is lifted while the model answers stays lifted', async ({ lanes, ask }) => {
  const [id, folder] = [uuid7(), lanes.project('lifted', '')]
  const inFolder = (words: string) => [environment(folder), message('user', words)]
  await ask(id, '', {}, { input: inFolder('hello'), meanwhile: () => lanes.run('unignore', folder) })
  await ask(id, '', {}, { input: inFolder('control') })
})

for (const order of ['before', 'after']) {
  keepsOut(
    `a folder that a turn read ${order} an ignored one counts once that rule is lifted`,
    async ({ lanes, open, secret, ask }) => {
      const other = lanes.project('other')
      const { id, file } = writeThread(lanes, open, ['control', 'look'])
      const folders = order === 'before' ? [other, secret] : [secret, other]
      fs.appendFileSync(
        file,
        text(folders.map((workdir, index) => call(`c${index}`, 'exec_command', { cmd: 'ls', workdir }))),
      )
      await lanes.backfill()
      fs.rmSync(file)
      await lanes.run('ignore', other)
      await lanes.run('unignore', secret)
      await ask(id, 'canary')
    },
  )
}
