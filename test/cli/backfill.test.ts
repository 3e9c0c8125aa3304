import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { generateHistory } from '../../bench/history.ts'
import { progressLine } from '../../src/cli/capture/backfill.ts'
import { Lanes } from '../support/lanes.ts'
import { header, prompt, text, turn, uuid7, writeRollout, writeThread } from '../support/rollout.ts'
import { eventually, unusedPort, writeFile } from '../support/sandbox.ts'

const summaryOf = async (lanes: Lanes, ...args: string[]) =>
  JSON.parse((await lanes.run('backfill', 'codex', '--json', ...args)).stdout)

test('the summary counts each kind of file, and a dry run says the same without writing', async () => {
  const lanes = new Lanes()
  writeThread(lanes, lanes.root, ['plain'])
  writeThread(lanes, lanes.project('secret', ''), ['hidden'])
  const [homeless, damaged] = [uuid7(), uuid7()]
  writeRollout(lanes, homeless, [header(homeless, undefined), prompt('where am I')])
  const file = writeRollout(
    lanes,
    damaged,
    `\ufeff${[header(damaged, lanes.root), '', '{"cut', prompt('after')].join('\r\n')}`,
  )
  writeFile(path.join(lanes.codexHome, 'sessions/broken.jsonl.zst'), 'not zstd at all')

  const dry = await summaryOf(lanes, '--dry-run')
  assert.equal(fs.existsSync(lanes.home), false)
  const { stdout, stderr } = await lanes.run('backfill', 'codex', '--json')
  const files = {
    new: 4,
    updated: 0,
    unchanged: 0,
    ignored: 1,
    too_old: 0,
    without_folder: 1,
    damaged: 1,
    unreadable: 1,
  }
  assert.deepEqual([dry.files, JSON.parse(stdout).files], [files, files])
  assert.ok(stderr.includes(`${file}:3: skipped a damaged line`) && stderr.includes('broken.jsonl.zst'), stderr)
  assert.deepEqual(lanes.prompts(), ['plain', 'after'])
  const again = await summaryOf(lanes)
  assert.deepEqual([again.files.unchanged, again.rows], [3, { threads: 0, messages: 0, responses: 0 }])
})

test('--force counts problems anew, so that those which are gone stop showing', async () => {
  const lanes = new Lanes()
  const id = uuid7()
  const counts = async (...lines: string[]) => {
    writeRollout(lanes, id, [header(id, lanes.root), ...lines])
    await summaryOf(lanes, '--force')
    return lanes.column(`SELECT value FROM counter WHERE name = 'rollout_lines_damaged'`)
  }
  assert.deepEqual([await counts('{"cut'), await counts('{"cut'), await counts()], [[1], [1], []])
})

test('--since goes by the last line, and what it left out comes with the next plain backfill only', async () => {
  const lanes = new Lanes()
  writeThread(lanes, lanes.root, ['old'])
  const { file } = writeThread(lanes, lanes.root, ['resumed'])
  fs.appendFileSync(file, text(turn(lanes.root, 'lately')).replaceAll('2026-03-01T', '2026-05-01T'))
  assert.equal((await summaryOf(lanes, '--since', '2026-04-01')).files.too_old, 1)
  await lanes.run('sessions')
  assert.deepEqual(lanes.prompts(), ['resumed', 'lately'])
  await summaryOf(lanes)
  assert.deepEqual(lanes.prompts(), ['old', 'resumed', 'lately'])
})

test('--from reads other folders, newest first, and read commands catch up with them', async () => {
  const lanes = new Lanes()
  const elsewhere = { codexHome: path.join(lanes.root, 'elsewhere') }
  const older = writeThread(elsewhere, lanes.root, ['older'])
  const newer = writeThread(elsewhere, lanes.root, ['newer'])
  await lanes.run('backfill', 'codex', '--from', path.join(elsewhere.codexHome, 'sessions'))
  assert.deepEqual(lanes.column('SELECT thread_id FROM thread ORDER BY id'), [newer.id, older.id])
  fs.appendFileSync(newer.file, text(turn(lanes.root, 'newest')))
  assert.deepEqual(await lanes.query('SELECT count(*) AS n FROM turns'), [{ n: 2 }])
  assert.match((await lanes.run('query', 'SELECT count(*) FROM turns', '--format', 'csv')).stdout, /^3\s*$/m)
})

test('wrong usage and a bad config get one line', async () => {
  const lanes = new Lanes()
  for (const args of [['nobody'], ['codex', '--from', 'nowhere'], ['codex', '--since', 'teatime']]) {
    const { code, stderr } = await lanes.attempt(['backfill', ...args])
    assert.deepEqual([code, stderr.trim().split('\n').length], [2, 1], stderr)
  }
  for (const [config, named] of [
    ['[privacy]\nredactt = true', 'privacy.redactt'],
    ['[privcy]', 'privcy'],
    ['[gateway]\nport = "x"', 'gateway.port'],
    ['a =', 'line 1'],
  ] as const) {
    const { code, stderr } = await new Lanes(config).attempt(['backfill'])
    assert.deepEqual([code, stderr.trim().split('\n').length, stderr.includes(named)], [1, 1, true], stderr)
  }
})

test("a folder of another client's files leads to that client's command", async () => {
  const lanes = new Lanes()
  writeThread(lanes, lanes.root, ['plain'])
  const from = path.join(lanes.codexHome, 'sessions')
  assert.match((await lanes.run('backfill', 'claude', '--from', from)).stderr, /use 'hyp backfill codex --from'/)
  assert.doesNotMatch((await lanes.run('backfill', 'codex', '--from', from)).stderr, /another client/)
})

test('the progress line shows bytes and time left', () => {
  assert.match(progressLine(50e6, 200e6, 10_000), /25% 50.0 MB of 200.0 MB, 30 s left$/)
  assert.match(progressLine(1e5, 200e6, 400), /0% 100.0 KB of 200.0 MB$/)
})

test('two backfills beside a watching daemon give the known totals', async (t) => {
  const lanes = new Lanes()
  const history = await generateHistory(lanes.codexHome, {
    seed: 1,
    sessions: 30,
    bytes: 20e6,
    projects: lanes.project('all'),
  })
  const daemon = await lanes.daemon(`http://127.0.0.1:${await unusedPort()}/v1`, { watch: true })
  t.after(() => daemon.stop('SIGKILL'))
  await Promise.all([summaryOf(lanes), summaryOf(lanes)])
  assert.equal(await daemon.stop(), 0)
  assert.deepEqual(
    [lanes.column('SELECT count(*) FROM responses')[0], lanes.prompts().length],
    [history.responses.length, history.counts.prompts],
  )
  assert.equal(fs.readdirSync(path.join(lanes.home, 'data')).length, history.sessions.length)
})

test('the daemon follows a Codex home that appears later, new folders, old files and the archive', async (t) => {
  const lanes = new Lanes()
  fs.rmdirSync(lanes.codexHome)
  const daemon = await lanes.daemon(`http://127.0.0.1:${await unusedPort()}/v1`, { watch: true })
  t.after(() => daemon.stop('SIGKILL'))
  // Shorter than the sweep's interval, so only the watcher can pass.
  const arrives = (words: string) => eventually(words, () => lanes.prompts().includes(words), 40_000)
  const { file } = writeThread(lanes, lanes.root, ['first'])
  await arrives('first')
  fs.utimesSync(file, 0, 0)
  fs.appendFileSync(file, text(turn(lanes.root, 'appended')))
  await arrives('appended')
  const id = uuid7()
  writeFile(
    path.join(lanes.codexHome, 'archived_sessions', `${id}.jsonl`),
    text([header(id, lanes.root), prompt('archived')]),
  )
  await arrives('archived')
  assert.equal(await daemon.stop(), 0)
})

test('a second reading that is interrupted is finished by the next run', async () => {
  const lanes = new Lanes()
  writeThread(
    lanes,
    lanes.root,
    Array.from({ length: 600 }, (_, index) => `turn ${index}`),
  )
  await lanes.backfill()
  const interrupt = () => assert.fail('interrupted')
  await assert.rejects(lanes.backfill({ force: true, onProgress: interrupt }), /interrupted/)
  assert.equal((await lanes.backfill()).files.updated, 1)
  assert.deepEqual(lanes.column('SELECT DISTINCT status FROM turns'), ['completed'])
})
