import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import fc from 'fast-check'
import { readConfig } from '../../plugins/codex/attach/config.ts'
import { defaultConfig } from '../../src/config/defaults.ts'
import { loadConfig } from '../../src/config/load.ts'
import { parseConfig } from '../../src/config/schema.ts'
import { assertProperty, textOf } from '../support/fuzz.ts'
import { tempFolder, writeFile } from '../support/sandbox.ts'

test("a config over the limit is refused by name, hyp's or Codex's, also if it never ends", () => {
  const home = tempFolder()
  const file = path.join(home, 'config.toml')
  const readers = [() => loadConfig(home), () => readConfig(file)]
  writeFile(file, '#'.repeat(2_000_000))
  for (const read of readers) read()
  fs.appendFileSync(file, '#')
  for (const read of readers) assert.throws(read, /config\.toml is over the limit of 2 MB/)
  fs.rmSync(file)
  fs.symlinkSync('/dev/zero', file)
  for (const read of readers) assert.throws(read, /config\.toml is over the limit of 2 MB/)
})

test('the defaults pass the schema, and a setting changes only itself', () => {
  const expected = defaultConfig()
  assert.deepEqual(parseConfig(''), expected)
  expected.gateway.budgets.connect = 0
  expected.privacy.redact = false
  assert.deepEqual(parseConfig('gateway.budgets.connect = 0\nprivacy.redact = false'), expected)
  assert.throws(() => parseConfig('gateway.budgets = 1'), /'gateway\.budgets': .*expected object/)
  assert.throws(() => parseConfig('prices = 1979-05-27'), /'prices'/)
})

test('[config] any text gives a config that a worker can be handed, or names the line or the key at fault', () => {
  const key = fc.constantFrom(
    'host',
    'gateway',
    'gateway.port',
    'gateway.upstream',
    'prices.a.input',
    'sources.codex',
    'a.__proto__',
  )
  const value = textOf('"', "'", '[', ']', '{', '}', ',', '=', '1', 'nan', 'true', 'path', '"http://a"', '2026-01-01')
  const line = fc.oneof(
    fc.tuple(key, fc.oneof(fc.json(), value)).map((pair) => pair.join(' = ')),
    key.map((name) => `[${name}]`),
  )
  return assertProperty(
    fc.property(fc.array(line, { maxLength: 3 }), (lines) => {
      try {
        structuredClone(parseConfig(lines.join('\n')))
      } catch (error) {
        assert.match((error as Error).message, /^(line \d+: |'|unknown key ')/)
      }
    }),
  )
})
