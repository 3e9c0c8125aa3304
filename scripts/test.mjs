// Runs every test/**/*.test.ts, or those whose path holds one of the arguments. Node 20 expands no globs.
// With --quick and no other argument, it leaves out the slow files.
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { parseArgs } from 'node:util'

/**
 * `npm test` has five minutes on a fresh machine, and compiling SQLite takes two of them. These files start many
 * processes or play long histories, so they are left to `npm run test:all`, which CI runs.
 */
const SLOW = [
  /^test\/(backfill|bench|daemon|docs|ingest|privacy|service|sharing|store|policy\/model)\//,
  /^test\/query\/(blame|bounded-sql|waste)/,
  /^test\/cli\/(?!output\/|help)/,
  /^test\/plugins\/(failover|mcp|otel|sync|ui)\//,
  /^test\/plugins\/[\w-]+\/(attach\.|blame|clients|older-versions|parsers|routes)/,
  /^test\/gateway\/(network|outcomes|providers|servers)/,
  /generated|faults|limits|agreement|exactly-once|rollout-schema/,
]

const { values, positionals: filters } = parseArgs({ options: { quick: { type: 'boolean' } }, allowPositionals: true })
const matching = fs
  .readdirSync('test', { recursive: true })
  .map((file) => `test/${file.replaceAll('\\', '/')}`)
  .filter((file) => file.endsWith('.test.ts') && (!filters.length || filters.some((part) => file.includes(part))))
  .sort()
const files =
  values.quick && !filters.length ? matching.filter((file) => !SLOW.some((slow) => slow.test(file))) : matching
if (!files.length) {
  console.error(`No test file matches ${filters.join(', ')}.`)
  process.exit(2)
}
const options = ['--import', 'tsx', '--test', '--test-reporter=spec', '--test-concurrency=2', '--test-timeout=600000']
const { status } = spawnSync(process.execPath, [...options, ...files], { stdio: 'inherit' })
const leftOut = matching.length - files.length
if (leftOut) console.log(`${leftOut} slow test files were left out. 'npm run test:all' runs them too.`)
process.exit(status ?? 1)
