import assert from 'node:assert/strict'
import { once } from 'node:events'
import fs from 'node:fs'
import http from 'node:http'
import path from 'node:path'
import { text } from 'node:stream/consumers'
import { after, before, test } from 'node:test'
import { generateHistory, sumTokens } from '../../../bench/history.ts'
import { startUi } from '../../support/page.ts'
import { eventually, Sandbox, writeFile } from '../../support/sandbox.ts'

const ENDLESS = 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n'

const sandbox = new Sandbox()
const known = generateHistory(sandbox.codexHome, { sessions: 20, bytes: 3e6, longSessionBytes: 2e6 })
let ui: Awaited<ReturnType<typeof startUi>>

before(async () => {
  await sandbox.run('backfill', 'codex')
  ui = await startUi(sandbox, '--no-open')
})
after(() => ui.stop())

async function send(target: string, options: http.RequestOptions = {}) {
  const request = http.request(ui.url, { path: target, ...options }).end()
  const [response] = await once(request, 'response')
  return { status: response.statusCode, headers: response.headers, body: await text(response) }
}

const own = (file: string, params = {}) => `${new URL(ui.url).pathname}${file}?${new URLSearchParams(params)}`

async function api(name: string, params = {}) {
  const { status, body } = await send(own(`api/${name}`, params))
  assert.equal(status, 200, body)
  return JSON.parse(body)
}

test('nothing is served without the token', async () => {
  const token = new URL(ui.url).pathname.slice(1, -1)
  const wrong = ['', token.slice(0, -1), `${token}x`, 'x'.repeat(token.length)]
  for (const target of ['/', '/main.js', '/api/sessions', ...wrong.map((guess) => `/${guess}/api/sessions`)]) {
    const { status, body } = await send(target)
    assert.equal(status, 403, target)
    assert.ok(!body.includes(token))
  }
})

test('a foreign Host or Origin is refused even with the token', async () => {
  const { host } = new URL(ui.url)
  const statusWith = async (headers: http.OutgoingHttpHeaders) => (await send(own('api/sessions'), { headers })).status
  for (const name of ['example.test', '127.0.0.1.example.test', 'localhost@example.test']) {
    assert.equal(await statusWith({ host: name }), 403, name)
  }
  for (const origin of ['http://example.test', 'null', 'http://127.0.0.1:1', `https://${host}`]) {
    assert.equal(await statusWith({ origin }), 403, origin)
  }
  assert.equal(await statusWith({ origin: `http://${host}` }), 200)
  assert.equal(await statusWith({ host: 'LOCALHOST:9000', origin: 'http://localhost:9000' }), 200)
})

test('only the built page is served, under a strict policy', async () => {
  const { status, headers } = await send(own(''))
  assert.equal(status, 200)
  assert.match(headers['content-security-policy'], /^default-src 'none';/)
  assert.doesNotMatch(headers['content-security-policy'], /unsafe|\*|data:|https?:/)
  assert.equal(headers['cache-control'], 'no-store')
  assert.match((await send(own('licenses.txt'))).body, /=== preact .*Permission is hereby granted/s)
  for (const file of ['../command.js', '..%2Fcommand.js', 'api/constructor']) {
    assert.equal((await send(own(file))).status, 404, file)
  }
  assert.equal((await send(own('api/sql'), { method: 'POST' })).status, 405)
})

test('the overview adds up to what was generated, in any period and grouping', async () => {
  for (const params of [{}, { by: 'repo', period: 'week' }, { period: 'month', tz: 'Asia/Kolkata' }]) {
    const { usage, totals, buckets, sessions } = await api('overview', params)
    assert.deepEqual(sumTokens(usage), sumTokens(known.responses))
    assert.deepEqual(sumTokens([totals]), sumTokens(known.responses))
    assert.ok(usage.every((row: any) => buckets.some(({ name }: any) => name === row.bucket)))
    assert.equal(sessions, 20)
  }
})

test('every bar leads to sessions that add up to it, also where the filter cuts its period', async () => {
  const filter = { since: '2026-09-17T11:07:00Z', until: '2026-11-12', tz: 'Europe/Paris' }
  const { usage, buckets } = await api('overview', { ...filter, by: 'repo', period: 'month' })
  assert.ok(usage.length > 3)
  for (const row of usage) {
    const { since, until } = buckets.find(({ name }: any) => name === row.bucket)
    const { rows } = await api('sessions', { ...filter, since, until, repo: row.group ?? '(none)' })
    assert.deepEqual(sumTokens(rows), sumTokens([row]))
  }
})

test("a zone that the server does not know gives way to the machine's", async () => {
  assert.deepEqual(await api('overview', { tz: 'Etc/Unknown' }), await api('overview', { tz: sandbox.env.TZ }))
})

test('a list that is sorted by text starts at A, as on the command line', async () => {
  const { stdout } = await sandbox.run('sessions', '--sort', 'title', '--format', 'json')
  const ids = (rows: any[]) => rows.map((row) => row.session_id)
  assert.deepEqual(ids((await api('sessions', { sort: 'title' })).rows), ids(JSON.parse(stdout)))
})

test('a transcript comes in windows that join up, and a long part comes whole on request', async () => {
  const [{ thread_id: thread }] = await sandbox.query(
    'SELECT thread_id FROM messages GROUP BY 1 ORDER BY count(*) DESC',
  )
  const stored = await sandbox.query(`SELECT part_id, text FROM messages WHERE thread_id = '${thread}' ORDER BY seq`)
  const parts: any[] = []
  for (let page; !page || parts.length < page.total; parts.push(...page.parts)) {
    page = await api('parts', { thread, offset: parts.length })
  }
  assert.deepEqual(
    parts.filter((part) => !part.inherited).map((part) => part.part_id),
    stored.map((part) => part.part_id),
  )
  const end = await api('parts', { thread, at: 'end' })
  assert.ok(end.offset > 0)
  assert.equal(end.parts.at(-1).part_id, stored.at(-1).part_id)
  const { part_id } = parts.findLast((part) => part.text?.length < part.length)
  const whole = await api('wholeText', { thread, part: part_id })
  assert.equal(whole.text, stored.find((part) => part.part_id === part_id).text)
})

test('bad parameters get a message that names them', async () => {
  const cases = [
    ['overview', { since: 'soon' }, /since: 'soon'/],
    ['overview', { period: 'year' }, /period must be one of day, week, month/],
    ['sessions', { sort: 'cost; DROP' }, /sort must be one of/],
    ['sessions', { offset: '-1' }, /offset takes a number from 0/],
    ['outline', { id: 'nothing' }, /no session matches 'nothing'/],
    ['sql', { q: 'DELETE FROM session' }, /only a statement that reads/],
  ] as const
  for (const [name, params, message] of cases) {
    const { status, body } = await send(own(`api/${name}`, params))
    assert.equal(status, 400, name)
    assert.match(body, message)
  }
})

test('the table of a long result is cut short, and its CSV is whole', async () => {
  const q = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 1500) SELECT i, '=A1' AS f FROM n`
  const { rows, truncated } = await api('sql', { q })
  assert.deepEqual([rows.length, truncated], [1000, true])
  assert.ok((await send(own('api/sql.csv', { q }))).body.endsWith("\n1500,'=A1\n"))
})

test('an endless query blocks nothing, and ends when it is cancelled', {
  skip: process.platform !== 'linux',
}, async () => {
  const children = () => fs.readFileSync(`/proc/${ui.child.pid}/task/${ui.child.pid}/children`, 'utf8')
  await eventually('earlier queries to end', () => !children())
  const request = http.get(ui.url, { path: own('api/sql', { q: ENDLESS }) }).on('error', () => {})
  await eventually('the query to start', children)
  assert.deepEqual((await api('sql', { q: 'SELECT 1' })).rows, [[1]])
  request.destroy()
  await eventually('the query to end', () => !children())
})

test('the browser gets an address that works once, and never the token', async () => {
  const empty = new Sandbox()
  const opened = path.join(empty.root, 'opened')
  empty.env.BROWSER = writeFile(path.join(empty.root, 'browser'), `#!/bin/sh\nprintf %s "$1" > '${opened}'\n`)
  fs.chmodSync(empty.env.BROWSER, 0o755)
  const { url, stop } = await startUi(empty)
  const launchUrl = (await eventually(
    'the browser',
    () => fs.existsSync(opened) && fs.readFileSync(opened, 'utf8'),
  )) as string
  assert.ok(!launchUrl.startsWith(url.slice(0, -1)))
  assert.equal((await fetch(launchUrl)).url, url)
  assert.equal((await fetch(launchUrl)).status, 403)
  assert.equal((await (await fetch(`${url}api/overview`)).json()).sessions, 0)
  assert.equal(await stop(), 0)
  assert.ok(!fs.existsSync(empty.home), 'looking at an empty history creates nothing')
})

test('a port that is wrong or taken is reported', async () => {
  const wrong = await sandbox.attempt(['ui', '--port', '70000'])
  assert.deepEqual([wrong.code, /--port takes a number/.test(wrong.stderr)], [2, true])
  const taken = await sandbox.attempt(['ui', '--no-open', '--port', new URL(ui.url).port])
  assert.deepEqual([taken.code, /EADDRINUSE/.test(taken.stderr)], [1, true])
})

test('the filter takes a client, and a name that the history lacks is pointed out', async () => {
  const { total } = await api('sessions')
  assert.equal((await api('sessions', { client: 'codex' })).total, total)
  assert.equal((await api('sessions', { client: 'codx' })).total, 0)
  const { unknownNames } = await api('filterNotes', { client: 'codx', model: '(none)' })
  assert.match(unknownNames.join(), /^[^,]*nearest is 'codex'\.$/)
})

test('a link without the token gets a page that holds no secret, and asks first if another site sent it', async () => {
  const token = new URL(ui.url).pathname.slice(1, -1)
  for (const [site, asks] of [
    ['none', false],
    ['same-site', true],
    ['cross-site', true],
  ] as const) {
    const { status, body } = await send('/', { headers: { accept: 'text/html', 'sec-fetch-site': site } })
    assert.deepEqual([status, body.includes(token), body.includes('<button')], [403, false, asks], site)
  }
})

test('a second page of the same home takes another port, and says what that means for links', async () => {
  const second = await startUi(sandbox, '--no-open')
  await second.until('its note', () => /The usual port, \d+, is taken/.test(second.output()))
  assert.notEqual(new URL(second.url).port, new URL(ui.url).port)
  await second.stop()
})
