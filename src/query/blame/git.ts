// Reads a repository's history. It only reads, and runs no program that the repository names.

import { execFile, spawnSync } from 'node:child_process'
import os from 'node:os'
import path from 'node:path'
import { codeOf, gitProgram, HypError } from '../../base/index.ts'
import { gitEnvironment } from '../../policy/git.ts'
import { LOG_FORMAT, parseBlame, parseChanges, parseLog } from './git-output.ts'
import type { Change } from './lines.ts'
import type { Commit } from './match.ts'

const LIMITS = { timeout: 120_000, maxBuffer: 200e6 }

const SETTINGS = [
  'core.fsmonitor=',
  `core.hooksPath=${os.devNull}`,
  'core.quotePath=false',
  'diff.suppressBlankEmpty=false',
  'diff.relative=false',
  'log.follow=false',
  'log.showRoot=true',
  'log.showSignature=false',
]

/** Together with `SETTINGS`, these give the same patches whatever the user has configured. */
const PATCHES = '-p -M -U3 --no-prefix --no-color --no-ext-diff --no-textconv --ignore-submodules'.split(' ')

const RENAMES = ['-M', '--full-diff', '--diff-filter=R', '--name-status', '-z']

/** With the HEAD of each worktree. A remote's branch may still have the commits from before a rebase. */
const BRANCHES = ['--branches', '--exclude=refs/*', '--all']

interface Call {
  args: string[]
  input?: string
}

function logCall(options: string[], paths: string[], since: number): Call {
  const from = `--max-age=${Math.max(0, Math.floor(since / 1000) - 1)}`
  const log = ['log', LOG_FORMAT, '--encoding=UTF-8', '--no-notes', '--reverse', '--no-merges', '--full-history', from]
  // There may be more paths than a command line holds, but git's input cannot give a path with a line break.
  const hasBreak = (file: string) => /[\r\n]/.test(file)
  const input = ['--', ...paths.filter((file) => !hasBreak(file)), ''].join('\n')
  return { args: [...log, ...options, '--stdin', '--', ...paths.filter(hasBreak)], input }
}

const NO_GIT = 'git was not found. Install it, or add its folder to PATH.'

export class Git {
  /** The top of the work tree. */
  readonly tree: string
  readonly isShallow: boolean
  /** The folder that all worktrees of the repository share, and the address of each remote. */
  readonly addresses: string[]
  /** Null before the first commit. */
  readonly #head: string | null
  readonly #settings = [...SETTINGS]
  readonly #program: string

  constructor(tree: string) {
    const program = gitProgram()
    if (!program) throw new HypError(NO_GIT)
    this.#program = program
    this.tree = tree
    const facts = this.#run(
      { args: 'rev-parse --is-shallow-repository --git-common-dir --verify -q HEAD'.split(' ') },
      1,
    )
    const [shallow, repository = '', head] = facts.split('\n')
    this.isShallow = shallow === 'true'
    this.#head = head || null
    this.addresses = [path.resolve(tree, repository)]
    for (const entry of this.#run({ args: ['config', '-z', '--get-regexp', '^(filter|remote)\\.'] }, 1).split('\0')) {
      const [name = '', value = ''] = entry.split('\n')
      if (/^remote\..*\.url$/.test(name)) this.addresses.push(value.startsWith('.') ? path.resolve(tree, value) : value)
      if (!name.startsWith('filter.')) continue
      // git runs a filter on each file that it reads from the work tree, unless the filter's command is empty.
      if (name.includes('=')) throw new HypError(`git cannot be told to leave out ${name}. Rename that filter.`)
      this.#settings.push(`${name}=`)
    }
  }

  /** Null for a file that git does not track. */
  async blame(file: string): Promise<ReturnType<typeof parseBlame> | null> {
    const args = ['blame', '--incremental', '-w', '--no-textconv', '--no-ignore-revs-file', '--', file]
    const printed = this.#head && (await this.#start({ args }, 'fatal: no such path'))
    return printed ? parseBlame(printed) : null
  }

  /** The commits that changed these paths from `since` on, the oldest first, without merges. */
  async logOfHead(paths: string[], since: number): Promise<Commit[]> {
    return this.#head ? parseLog(await this.#start(logCall([...PATCHES, this.#head], paths, since))) : []
  }

  /** The same for every local branch and worktree. */
  logOfBranches(paths: string[], since: number): Commit[] {
    return parseLog(this.#run(logCall([...PATCHES, ...BRANCHES], paths, since)))
  }

  /** The other names that these paths had or got from `since` on, in any branch. */
  otherNames(paths: string[], since: number): string[] {
    const log = this.#run(logCall([...RENAMES, ...BRANCHES], paths, since))
    const known = new Set(paths)
    const renames = [...log.matchAll(/[\n\0]R\d+\0([^\0]+)\0([^\0]+)/g)].map((match) => match.slice(1))
    return renames.filter((names) => names.some((name) => known.has(name))).flat()
  }

  /** What differs between the last commit and the work tree, in those of the paths that git tracks. */
  uncommittedChanges(paths: string[]): Change[] {
    return this.#head ? parseChanges(this.#run({ args: ['diff-index', ...PATCHES, this.#head, '--', ...paths] })) : []
  }

  /** Those of the hashes that are commits here. */
  knownCommits(hashes: string[]): string[] {
    const input = hashes.filter((hash) => /^[0-9a-f]{40,64}$/.test(hash)).join('\n')
    return (input && this.#run({ args: ['cat-file', '--batch-check'], input }).match(/^\w+(?= commit)/gm)) || []
  }

  /** `ok` is an exit code that only says that git found nothing. */
  #run({ args, input = '' }: Call, ok = 0): string {
    const { status, stdout, stderr, error } = spawnSync(this.#program, this.#withSettings(args), {
      ...this.#options(),
      input,
    })
    if (status !== 0 && status !== ok) throw this.#failure(error, stderr ?? '')
    return stdout
  }

  /** `ok` is the start of a message that only says that git found nothing. */
  #start({ args, input = '' }: Call, ok?: string): Promise<string> {
    return new Promise((resolve, reject) => {
      const child = execFile(this.#program, this.#withSettings(args), this.#options(), (error, stdout, stderr) => {
        if (!error || (ok && stderr.startsWith(ok))) resolve(stdout)
        else reject(this.#failure(error, stderr))
      })
      // If git ends before it has read its input, its exit code says why.
      child.stdin?.on('error', () => {}).end(input)
    })
  }

  #withSettings(args: string[]): string[] {
    return ['--no-pager', '--literal-pathspecs', ...this.#settings.flatMap((each) => ['-c', each]), ...args]
  }

  #options() {
    return { cwd: this.tree, env: gitEnvironment(), encoding: 'utf8', ...LIMITS } as const
  }

  #failure(error: unknown, stderr: string): HypError {
    const code = codeOf(error)
    if (code === 'ENOENT') return new HypError(NO_GIT)
    const tooLong = 'it took more than 2 minutes or printed more than 200 MB'
    const reason = /^(?:fatal|error): (.+)/m.exec(stderr)?.[1] ?? (code === 'EACCES' ? 'it may not be run' : tooLong)
    return new HypError(`git could not read ${this.tree}: ${reason}. Check that 'git log' works there.`)
  }
}
