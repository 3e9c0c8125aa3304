import assert from 'node:assert/strict'
import { once } from 'node:events'
import fs from 'node:fs'
import http from 'node:http'
import path from 'node:path'
import { test } from 'node:test'
import { parseConfig } from '../../src/config/schema.ts'
import { enforcePolicy } from '../../src/privacy/enforce.ts'
import { openForReading, openForWriting } from '../../src/store/database.ts'
import { writePartitions } from '../../src/store/partitions.ts'
import { Sql } from '../../src/store/sql.ts'
import { Store } from '../../src/store/store.ts'
import { quietHost } from '../support/host.ts'
import { Lanes, metadata } from '../support/lanes.ts'
import { call, environment, message, text, tick, turn, uuid7, writeThread } from '../support/rollout.ts'
import { eventually, writeFile } from '../support/sandbox.ts'

const explained = async (lanes: Lanes, subject: string) =>
  JSON.parse((await lanes.run('policy', 'explain', subject, '--json')).stdout)

test('ignore marks the repository root and says what it covers, and unignore lets the missed work in', async () => {
  const lanes = new Lanes()
  const [app, inner] = [lanes.project('app'), lanes.project('app/src')]
  fs.mkdirSync(path.join(app, '.git'))
  writeThread(lanes, inner, ['before'])
  await lanes.backfill()
  const { stdout } = await lanes.attempt(['ignore'], { cwd: inner })
  assert.match(stdout, /now ignored[\s\S]*covers: 3 [\s\S]*hyp purge --folder \S+app\n/)
  assert.match((await lanes.run('ignore', inner)).stdout, /already ignored/)

  const missed = writeThread(lanes, inner, ['meanwhile'])
  assert.equal((await lanes.backfill()).files.ignored, 1)
  assert.deepEqual((await explained(lanes, missed.id)).reasons, [
    { class: 'ignore', rule: `the marker ${app}/.hypignore`, since: null },
  ])

  for (const expected of [/Removed/, /no rule of its own/])
    assert.match((await lanes.run('unignore', inner)).stdout, expected)
  await lanes.backfill()
  assert.deepEqual(lanes.prompts(), ['before', 'meanwhile'])
})

test('a private rule leaves the folder alone, and local-only reaches stored rows at once', async () => {
  const lanes = new Lanes()
  const app = lanes.project('app')
  writeThread(lanes, app, ['mine'])
  await lanes.backfill()
  assert.doesNotMatch((await lanes.run('ignore', app, '--private', '--local-only')).stdout, /purge/)
  assert.deepEqual([fs.readdirSync(app), lanes.column('SELECT usage_policy FROM sessions')], [[], ['local-only']])
  assert.equal((await explained(lanes, path.join(app, 'below'))).class, 'local-only')
  assert.doesNotMatch((await lanes.run('unignore', app)).stdout, /purge/)
  assert.deepEqual(lanes.column('SELECT usage_policy FROM sessions'), ['full'])
})

test('a pattern of remotes that has no host is refused, since it would protect nothing', async () => {
  const lanes = new Lanes()
  for (const pattern of ['acme/shop', 'origin', 'acme/*']) {
    const { code, stderr } = await lanes.attempt(['ignore', '--remote', pattern])
    assert.deepEqual([code, /names no host/.test(stderr)], [2, true], pattern)
  }
  await lanes.run('ignore', '--remote', '*/acme/shop', '--remote', 'work:acme/*')
  for (const url of ['https://git.example.invalid/acme/shop.git', 'git@work:acme/app.git'])
    writeThread(lanes, '/gone', ['canary'], { git: { repository_url: url } })
  assert.equal((await lanes.backfill()).files.ignored, 2)
})

test('a purge of a folder says that it leaves the sessions whose tools only reached into it', async () => {
  const lanes = new Lanes()
  const [open, other] = [lanes.project('open'), lanes.project('other')]
  const { file } = writeThread(lanes, open, ['look'])
  fs.appendFileSync(file, text([call('c1', 'exec_command', { cmd: 'ls', workdir: other })]))
  await lanes.backfill()
  assert.match((await lanes.run('purge', '--folder', other, '--dry-run')).stdout, /leaves 1 session/)
  assert.doesNotMatch((await lanes.run('purge', '--folder', open, '--dry-run')).stdout, /leaves/)
})

test('a session can be ignored before it is first seen', async () => {
  const lanes = new Lanes()
  const { id } = writeThread(lanes, lanes.root, ['not yet'])
  await lanes.run('ignore', '--session', id)
  await lanes.backfill()
  assert.deepEqual([lanes.prompts(), (await explained(lanes, id)).class], [[], 'ignore'])
  await lanes.run('unignore', '--session', id)
  await lanes.backfill()
  assert.deepEqual(lanes.prompts(), ['not yet'])
})

test('purge needs one selector and a confirmation', async () => {
  const lanes = new Lanes()
  writeThread(lanes, lanes.root, ['stays'])
  await lanes.backfill()
  for (const args of [
    [],
    ['--all', '--ignored', '--yes'],
    ['--all'],
    ['--folder', '', '--yes'],
    ['--before', 'soon', '--yes'],
  ]) {
    assert.equal((await lanes.attempt(['purge', ...args])).code, 2, args.join(' '))
  }
  assert.equal((await lanes.attempt(['purge', '--session', 'nothing', '--yes'])).code, 1)
  assert.match((await lanes.run('purge', '--all', '--dry-run')).stdout, /2 messages, 1 response/)
  assert.deepEqual(lanes.prompts(), ['stays'])
})

for (const selector of ['--session', '--folder', '--ignored', '--before', '--all']) {
  test(`purge ${selector} leaves no byte, and neither lane brings it back`, async () => {
    const lanes = new Lanes()
    const doomed = lanes.project('doomedfolder')
    const { id } = writeThread(lanes, doomed, ['quokkaword', `wombatword ${'at length '.repeat(200)}`])
    const history = [environment(doomed), message('user', 'liveword'), message('assistant', 'Noted.')]
    await lanes.exchange({ input: history.slice(0, 2), output: history.slice(2), metadata: metadata(id) })
    tick()
    const cutoff = new Date(tick()).toISOString()
    const fork = writeThread(lanes, lanes.project('open'), ['heronword'], { forked_from_id: id, history_base: {} })
    await lanes.backfill()
    if (selector === '--ignored') writeFile(path.join(doomed, '.hypignore'), '')

    const value = { '--session': [id], '--folder': [doomed], '--before': [cutoff] }[selector] ?? []
    const { stdout } = await lanes.run('purge', selector, ...value, '--yes')
    const forkSurvives = selector !== '--all' && selector !== '--ignored'
    assert.equal(stdout.includes(`what was deleted:\n  ${fork.id}`), forkSurvives && selector !== '--before')
    const left = () => lanes.onDisk(['heronword', 'quokka', 'wombat', 'liveword'])
    assert.deepEqual([await left(), await lanes.onDisk(['doomedfolder'])], [forkSurvives ? ['heronword'] : [], []])

    await lanes.run('unignore', doomed)
    await lanes.backfill({ force: true })
    for (const [thread, blob] of [[id], [fork.id, { forked_from_thread_id: id }]] as const) {
      await lanes.exchange({ input: [...history, message('user', 'and then')], metadata: metadata(thread, {}, blob) })
    }
    assert.deepEqual(await left(), forkSurvives ? ['heronword'] : [])
  })
}

test('purge --ignored keeps the turns from before the session entered the folder', async () => {
  const lanes = new Lanes()
  const later = lanes.project('later')
  const { file } = writeThread(lanes, lanes.project('open'), ['first'])
  fs.appendFileSync(file, text(turn(later, 'second')))
  await lanes.backfill()
  await lanes.run('ignore', later)
  await lanes.run('purge', '--ignored', '--yes')
  await lanes.run('unignore', later)
  await lanes.backfill({ force: true })
  assert.deepEqual(lanes.prompts(), ['first'])
})

test('a purge that a reader keeps from finishing exits 1, and the next one finishes it', async () => {
  const lanes = new Lanes()
  const { id } = writeThread(lanes, lanes.root, ['quokkaword'])
  await lanes.backfill()
  const reader = openForReading(lanes.home).exec('BEGIN; SELECT * FROM part')
  const blocked = await lanes.attempt(['purge', '--session', id, '--yes'])
  assert.deepEqual([blocked.code, /did not finish/.test(blocked.stderr)], [1, true])
  reader.close()
  await lanes.run('purge', '--session', id, '--yes')
  assert.deepEqual(await lanes.onDisk(['quokka']), [])
})

test('a purge that races a partition write and live traffic leaves no byte, and costs no other exchange', async (t) => {
  const upstream = http.createServer((request, response) => {
    const done = { type: 'response.completed', response: { id: uuid7(), usage: { input_tokens: 1 } } }
    request.resume().on('end', () => response.end(`data: ${JSON.stringify(done)}\n\n`))
  })
  await once(upstream.listen(0, '127.0.0.1'), 'listening')
  t.after(() => upstream.close())
  const lanes = new Lanes()
  const daemon = await lanes.daemon(`http://127.0.0.1:${(upstream.address() as any).port}/v1`)
  t.after(() => daemon.stop('SIGKILL'))
  const [doomed, kept] = [uuid7(), uuid7()]
  const ask = async (thread: string, words: string) => {
    const body = JSON.stringify({
      stream: true,
      input: [environment(lanes.root), message('user', words)],
      client_metadata: metadata(thread),
    })
    assert.match(
      await (await fetch(`${daemon.url}/v1/responses`, { method: 'POST', body })).text(),
      /response.completed/,
    )
  }
  await ask(doomed, 'quokkaword')
  await eventually('the first prompt', () => lanes.prompts().length)

  // This writer has drafted the doomed partition, and gets to publish it only after the purge has come and gone.
  const writer = new Sql(openForWriting(lanes.home))
  const writeAll = () => writePartitions(writer, lanes.home, 'all')
  let isPurging = true
  let purge: Promise<unknown> | undefined
  let published: number | undefined
  const write = t.mock.method(writer, 'write', (publish: () => void) => {
    write.mock.restore()
    assert.equal(fs.readdirSync(path.join(lanes.home, 'drafts')).length, 2)
    purge = lanes.run('purge', '--session', doomed, '--yes').finally(() => (isPurging = false))
    while (!lanes.column('SELECT max(erased_revision) FROM session')[0])
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20)
    writer.write(publish)
    published = writer.value('SELECT total_changes()')
  })
  await writeAll()
  assert.equal(published, 0)
  let sent = 0
  for (; sent < 500 && (isPurging || sent < 3); sent++)
    await Promise.all([ask(doomed, 'quokkaword'), ask(kept, 'heronword'), writeAll()])
  await purge
  writer.db.close()
  assert.deepEqual(await lanes.onDisk(['quokka']), [])
  assert.equal(await daemon.stop(), 0)
  assert.deepEqual([await lanes.onDisk(['heronword', 'quokka']), lanes.tokens()], [['heronword'], { [kept]: sent }])
})

test('raw exchanges go by age and then by size, and rows only when retention is on', async () => {
  const lanes = new Lanes()
  for (const words of ['one', 'two', 'three'])
    await lanes.exchange({ input: [environment(lanes.root), message('user', words)], metadata: metadata(uuid7()) })
  const [[, second = 0], [, , size = 0]] = ['at', 'size'].map((name) =>
    lanes.column(`SELECT ${name} FROM raw_exchange ORDER BY at`),
  ) as [number[], number[]]
  const after = async (settings: string) => {
    const host = await quietHost(lanes.home, parseConfig(`[privacy]\n${settings}`))
    await Store.use(host, (store) => enforcePolicy(store, second + 7 * 86_400_000))
    return [lanes.column('SELECT count(*) FROM raw_exchange')[0], lanes.prompts().length]
  }
  assert.deepEqual(await after(''), [2, 3])
  assert.deepEqual(await after(`raw_megabytes = ${(size + 1) / 1e6}`), [1, 3])
  assert.deepEqual(await after('retention_days = 7'), [1, 2])
})
