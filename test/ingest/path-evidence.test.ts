import assert from 'node:assert/strict'
import { test } from 'node:test'
import { withPathEvidence } from '../../src/ingest/path-evidence.ts'
import { FolderReader } from '../../src/policy/facts.ts'
import { tempFolder } from '../support/sandbox.ts'

const command = (turnId, cwd) => ({ type: 'command', threadId: 't', turnId, at: 1, key: cwd, cwd })
const change = (key, path) => ({ type: 'file_change', threadId: 't', turnId: null, at: 1, key, path })

/** Each piece of evidence as its paths, and each row as its type. */
const outline = (...records) =>
  withPathEvidence(records, new FolderReader(tempFolder())).map(({ type, paths }) => paths ?? type)

test("the folders of a turn's tools are judged together, ahead of its rows, and apart from the turn's own folder", () => {
  const turn = { type: 'turn', threadId: 't', turnId: 'one', at: 1, cwd: '/gone/own' }
  assert.deepEqual(outline(turn, command('one', '/gone/a'), command('one', '/gone/b'), command('two', '/gone/c')), [
    ['/gone/own'],
    ['/gone/a', '/gone/b'],
    'turn',
    'command',
    'command',
    ['/gone/c'],
    'command',
  ])
})

test('with no turn, the files of each patch are judged together', () => {
  assert.deepEqual(outline(change('one', '/gone/a/x'), change('one', '/gone/b/x'), change('two', '/gone/c/x')), [
    ['/gone/a', '/gone/b'],
    'file_change',
    'file_change',
    ['/gone/c'],
    'file_change',
  ])
})
