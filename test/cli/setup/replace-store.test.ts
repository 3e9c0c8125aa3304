import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import type { Database } from '../../../src/base/sqlite.ts'
import { databaseFile, openForWriting } from '../../../src/store/database.ts'
import { salvageExclusions } from '../../../src/store/salvage.ts'
import { writeThread } from '../../support/rollout.ts'
import { Sandbox, tempFolder } from '../../support/sandbox.ts'

/** Overwrites the middle leaf of a table, and closes the store. */
function damageTable(db: Database, table: string) {
  const leaves = db.prepare(`SELECT pageno FROM dbstat WHERE name = ? AND pagetype = 'leaf' ORDER BY path`).pluck()
  const pages = leaves.all(table) as number[]
  const size = db.pragma('page_size', { simple: true }) as number
  db.close()
  const bytes = fs.readFileSync(db.name)
  const page = pages[pages.length >> 1] as number
  fs.writeFileSync(db.name, bytes.fill(0xee, (page - 1) * size, page * size))
}

const DAMAGES = {
  'a bad page': (home: string) => damageTable(openForWriting(home), 'part'),
  'a lost end': (home: string) => fs.truncateSync(databaseFile(home), fs.statSync(databaseFile(home)).size - 8192),
}

for (const [name, damage] of Object.entries(DAMAGES)) {
  test(`after ${name}, the new store still keeps out what was purged or ignored`, async () => {
    const sandbox = new Sandbox()
    const session = (text: string, cwd = sandbox.project('open')) => writeThread(sandbox, cwd, [text]).id
    const secret = sandbox.project('secret', 'ignore')
    const [, purged, named] = [session('kept'), session('purged'), session('named'), session('marked', secret)]
    await sandbox.run('ignore', '--session', named)
    await sandbox.run('backfill', 'codex')
    await sandbox.run('purge', '--session', purged, '--yes')
    fs.rmSync(path.join(secret, '.hypignore'))
    assert.match((await sandbox.attempt(['doctor', '--replace-store'])).stderr, /is not damaged/)

    damage(sandbox.home)
    assert.match((await sandbox.attempt(['query', 'SELECT sum(length(text)) FROM messages'])).stderr, /hyp doctor/)
    assert.match((await sandbox.attempt(['doctor'])).stdout, /stays out\n +Fix: hyp doctor --replace-store/)
    const { stdout, stderr } = await sandbox.run('doctor', '--replace-store')
    assert.deepEqual([/3 sessions/.test(stdout), stderr], [true, ''])
    assert.ok(fs.existsSync(path.join(/store to (\S+)\./.exec(stdout)?.[1] ?? '', 'data')))
    const prompts = async () => {
      await sandbox.run('backfill', 'codex')
      return (await sandbox.query(`SELECT text FROM messages WHERE kind = 'prompt' ORDER BY 1`)).map(({ text }) => text)
    }
    assert.deepEqual(await prompts(), ['kept'])
    await sandbox.run('unignore', secret)
    assert.deepEqual(await prompts(), ['kept', 'marked'])
  })
}

test('tombstones on both sides of a bad page are saved, and the loss is admitted', () => {
  const home = tempFolder()
  const db = openForWriting(home)
  db.exec(`WITH RECURSIVE n (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 3000)
    INSERT INTO session (id, session_id, purged) SELECT id, 'session-' || id, id IN (1, 3000) FROM n;
    INSERT INTO setting VALUES ('purged_before', 5)`)
  const salt = db.prepare(`SELECT * FROM setting WHERE name = 'rule_salt'`).get()
  damageTable(db, 'session')
  const { rows, complete } = salvageExclusions(home)
  assert.deepEqual(
    [rows.session.map((row) => row.session_id), rows.setting, complete],
    [['session-1', 'session-3000'], [{ name: 'purged_before', value: 5 }, salt], false],
  )
})
