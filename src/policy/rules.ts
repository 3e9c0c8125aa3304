// The rules as the user writes them: markers in folders, and the private rules in HYP_HOME.
import fs from 'node:fs'
import path from 'node:path'
import { codeOf, decodeText, HypError, IS_WINDOWS, parseObject, saveFile } from '../base/index.ts'
import { ensureHome } from '../config/home.ts'
import type { RestrictedClass } from '../records/index.ts'
import { REMOTE } from './remotes.ts'

export const MARKER = '.hypignore'
const MARKER_LIMIT = 1_000_000

export type Doubt = 'denied' | 'error'

/** Null where there is none. */
export type Marker = RestrictedClass | Doubt | null

/** These errors say that no such file can exist. */
const CANNOT_EXIST = ['ENOTDIR', 'ENAMETOOLONG', 'ELOOP', 'ERR_INVALID_ARG_VALUE']

export function markerIn(folder: string): Marker {
  const file = path.join(folder, MARKER)
  try {
    if (!fs.lstatSync(file, { throwIfNoEntry: false })) return null
  } catch (error) {
    if (CANNOT_EXIST.includes(codeOf(error))) return null
    return codeOf(error) === 'EACCES' || (IS_WINDOWS && codeOf(error) === 'EPERM') ? 'denied' : 'error'
  }
  try {
    const stat = fs.statSync(file)
    return stat.isFile() && stat.size <= MARKER_LIMIT ? classOfMarker(decodeText(fs.readFileSync(file))) : 'ignore'
  } catch {
    return 'ignore'
  }
}

/** The class that a `.hypignore` sets. Anything but a clear `local-only` or `usage-only` is `ignore`. */
export function classOfMarker(text: string): RestrictedClass {
  const line = text
    .split(/[\r\n]+/)
    .map((each) => each.trim())
    .find((each) => each && !each.startsWith('#'))
  return classNamed(line?.replace(/\s/g, '').toLowerCase())
}

const classNamed = (name: unknown): RestrictedClass =>
  name === 'local-only' || name === 'usage-only' ? name : 'ignore'

export interface PrivateRule {
  /** A folder, or a pattern of remotes. */
  on: string
  class: RestrictedClass
  /** A `remembered` rule stands in for a marker that `hyp ignore` wrote, while that file is missing. */
  kind: 'private' | 'remembered' | 'remote'
}

const REMEMBERED = 'marker:'

const privateRulesFile = (home: string): string => path.join(home, 'private-rules.json')

/** Throws when the file is damaged: without it, nothing can be known to be allowed. */
export function readPrivateRules(home: string): PrivateRule[] {
  const file = privateRulesFile(home)
  if (!fs.existsSync(file)) return []
  const rules = parseObject(fs.readFileSync(file, 'utf8'))
  if (!rules) {
    const error = new HypError(`${file} is not a JSON object, and nothing is recorded until it is. Mend or delete it.`)
    throw Object.assign(error, { code: 'PRIVATE_RULES_DAMAGED' })
  }
  return Object.entries(rules).map(([key, name]) => {
    if (key.startsWith(REMEMBERED))
      return { on: key.slice(REMEMBERED.length), class: classNamed(name), kind: 'remembered' }
    return { on: key, class: classNamed(name), kind: key.startsWith(REMOTE) ? 'remote' : 'private' }
  })
}

export function writePrivateRules(home: string, rules: PrivateRule[]): void {
  const entries = rules.map((rule) => [rule.kind === 'remembered' ? REMEMBERED + rule.on : rule.on, rule.class])
  ensureHome(home)
  saveFile(privateRulesFile(home), `${JSON.stringify(Object.fromEntries(entries), null, 2)}\n`)
}
