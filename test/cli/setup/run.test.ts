import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { Upstream } from '../../../smoke/harness/upstream.ts'
import { folderPrefix } from '../../../src/gateway/folder-prefix.ts'
import { foundOnDisk } from '../../support/disk-search.ts'
import { BIN, eventually, Sandbox, writeFile } from '../../support/sandbox.ts'
import { ServiceSandbox } from '../../support/service-sandbox.ts'

test('run captures a program beside a running daemon, and passes on its output and exit code', async (t) => {
  const upstream = await Upstream.start()
  t.after(() => upstream.close())
  const sandbox = await ServiceSandbox.create()
  await sandbox.run('daemon', 'start')
  writeFile(path.join(sandbox.home, 'daemon.env'), 'SPARE_KEY=for the gateway alone')
  const program = `fetch(process.env.OPENAI_BASE_URL + '/responses', { method: 'POST', body: '{"input":"Hello"}' })
    .then((response) => response.json()).then(({ status }) => { console.log(status + (process.env.SPARE_KEY ?? '')); process.exit(7) })`
  const env = { OPENAI_BASE_URL: upstream.url }
  const { code, stdout } = await sandbox.attempt(['run', '--', process.execPath, '-e', program], { env })
  assert.deepEqual([code, stdout], [7, 'completed\n'])
  assert.deepEqual(await sandbox.query(`SELECT text FROM messages WHERE kind = 'prompt'`), [{ text: 'Hello' }])
  assert.equal(fs.readdirSync(path.join(sandbox.home, 'data')).length, 1)
  assert.deepEqual(fs.readdirSync(sandbox.codexHome), [])
  await sandbox.run('uninstall')
})

test("a program's calls are judged by the folder that it was started in, through the daemon or not", async (t) => {
  const upstream = await Upstream.start()
  t.after(() => upstream.close())
  const sandbox = new Sandbox()
  const [open, ignored] = [sandbox.project('grüne Wiese'), sandbox.project('秘密', '')]
  const ask = async (cwd: string, input: string, env: object, wrapper: string[] = []) => {
    const program = `fetch(process.env.OPENAI_BASE_URL + '/responses', { method: 'POST', body: '{"input":"${input}"}' })
      .then((response) => response.json()).then(({ status }) => console.log(status))`
    const { stdout } = await sandbox.attempt(['run', '--', ...wrapper, process.execPath, '-e', program], { cwd, env })
    assert.equal(stdout, 'completed\n')
  }
  await ask(open, 'Alone', { OPENAI_BASE_URL: upstream.url })
  await ask(ignored, 'classified', { OPENAI_BASE_URL: upstream.url })
  const other = sandbox.project('other')
  const movedTo = (folder: string) => ['sh', '-c', 'cd "$0" && exec "$@"', folder, process.execPath, BIN, 'run', '--']
  await ask(open, 'Nested', { OPENAI_BASE_URL: upstream.url }, movedTo(other))
  await ask(open, 'classified', { OPENAI_BASE_URL: upstream.url }, movedTo(ignored))
  const daemon = await sandbox.daemon(upstream.url)
  t.after(() => daemon.stop())
  await ask(open, 'Beside a daemon', { OPENAI_BASE_URL: `${daemon.url}/v1` })
  await ask(ignored, 'classified', { OPENAI_BASE_URL: `${daemon.url}/v1` })
  // As in a shell that was itself started by `hyp run`, in another folder.
  await ask(ignored, 'classified', { OPENAI_BASE_URL: `${daemon.url}${folderPrefix(open)}/v1` })
  const post = (route: string, headers = {}) =>
    fetch(daemon.url + route, { method: 'POST', headers, body: '{"input":"classified"}' }).then((answer) =>
      answer.text(),
    )
  await post(`${folderPrefix(ignored)}/v1/responses`, { 'x-hyp-cwd': '.' })
  await post(`${folderPrefix(ignored)}/v1/files/classified`)
  await post(`${folderPrefix(path.join(ignored, 'caf\ufffd'))}/v1/responses`)
  await post('/v1/responses', { 'x-hyp-cwd': '../ignored' })
  await daemon.stop()

  const prompts = `SELECT text, s.cwd FROM messages JOIN sessions s USING (session_id) WHERE kind = 'prompt' ORDER BY 1`
  assert.deepEqual(await sandbox.query(prompts), [
    { text: 'Alone', cwd: open },
    { text: 'Beside a daemon', cwd: open },
    { text: 'Nested', cwd: other },
  ])
  assert.deepEqual(await sandbox.query('SELECT path, count(*) AS calls FROM exchanges GROUP BY 1'), [
    { path: '/v1/responses', calls: 4 },
  ])
  assert.deepEqual(await foundOnDisk(sandbox.home, ['classified']), [])
})

test('a program is not started in a folder whose rules cannot be read', () => {
  const sandbox = new Sandbox()
  const script = 'rmdir "$PWD" && exec "$0" "$1" run -- echo ran'
  const options = { cwd: sandbox.project('gone'), env: sandbox.env, stdio: 'pipe' as const }
  assert.throws(() => execFileSync('sh', ['-c', script, process.execPath, BIN], options), /this folder was deleted/)
})

test('a daemon of another version is named, and gets no URL that it may not understand', async () => {
  const sandbox = await ServiceSandbox.create()
  const other = path.join(sandbox.root, 'other')
  fs.cpSync('dist', path.join(other, 'dist'), { recursive: true })
  fs.symlinkSync(path.resolve('node_modules'), path.join(other, 'node_modules'))
  const manifest = { ...JSON.parse(fs.readFileSync('package.json', 'utf8')), version: '0.0.1' }
  writeFile(path.join(other, 'package.json'), JSON.stringify(manifest))
  execFileSync(process.execPath, [path.join(other, manifest.bin.hyp), 'daemon', 'start'], { env: sandbox.env })

  const run = () => sandbox.attempt(['run', '--', process.execPath, '-p', '"ran"'])
  const refused = await run()
  assert.deepEqual([refused.code, refused.stdout], [1, ''])
  assert.match(refused.stderr, /the daemon runs version 0\.0\.1.*hyp daemon restart/)
  assert.match((await sandbox.attempt(['doctor'])).stdout, /it runs version 0\.0\.1/)
  await sandbox.run('daemon', 'restart')
  assert.equal((await run()).stdout, 'ran\n')
  await sandbox.run('uninstall')
})

test('run reports a missing program, and hands SIGTERM to a running one', async (t) => {
  const sandbox = await ServiceSandbox.create()
  const missing = await sandbox.attempt(['run', '--', 'no-such-program'])
  assert.deepEqual([missing.code, /cannot start 'no-such-program'/.test(missing.stderr)], [1, true])
  const run = sandbox.spawn('run', 'sh', '-c', 'echo ready; exec sleep 60')
  t.after(() => run.stop())
  await eventually('the program', () => run.output().includes('ready'))
  assert.equal(await run.stop(), 143)
})

test("run keeps Codex's calls to the gateway from the proxy in its .env, or says why it cannot", async () => {
  const sandbox = await ServiceSandbox.create()
  const codex = writeFile(path.join(sandbox.root, 'tools/codex'), '#!/bin/sh\necho "$NO_PROXY"')
  fs.chmodSync(codex, 0o755)
  const runWith = (text: string) => {
    writeFile(path.join(sandbox.codexHome, '.env'), text)
    return sandbox.attempt(['run', '--', codex])
  }
  assert.match((await runWith('HTTP_PROXY=http://127.0.0.1:1')).stdout, /127\.0\.0\.1/)
  const { code, stderr } = await runWith('HTTP_PROXY=http://127.0.0.1:1\nNO_PROXY=localhost')
  assert.deepEqual([code, /Add 127\.0\.0\.1 to NO_PROXY in .*\.env/.test(stderr)], [1, true])
})
