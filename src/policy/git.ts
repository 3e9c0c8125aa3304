// What git knows about a folder.

import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { LRUCache } from 'lru-cache'
import { codeOf, getOrCompute, gitProgram, IS_WINDOWS, localPath, orNull, versionOfFile } from '../base/index.ts'
import { keyOfRemote } from './remotes.ts'

const GIT_TIMEOUT_MS = 10_000

export interface WorkTree {
  /** The folder that holds the objects and the config. All worktrees of a repository share it. */
  repository: string
  /** The main work tree. Null for a worktree of a repository made with `--separate-git-dir`, which does not record it. */
  main: string | null
}

/** `folder` and every folder above it. */
export function ancestry(folder: string): string[] {
  const folders = [folder]
  for (let dir = folder; dir !== path.dirname(dir); dir = path.dirname(dir)) folders.push(path.dirname(dir))
  return folders
}

export const isWorkTree = (folder: string): boolean => fs.existsSync(path.join(folder, '.git'))

/** The folders at or above `folder` that have a `.git`, nearest first. */
export function workTreesOver(folder: string): string[] {
  const local = localPath(folder)
  return local ? ancestry(local).filter(isWorkTree) : []
}

export const workTreeOf = (folder: string): string | null => workTreesOver(folder)[0] ?? null

/** The name of a repository that has no remote: the folder of its main work tree. */
export function repoOfFolder(folder: string): string | null {
  const tree = workTreeOf(folder)
  try {
    // On Windows one repository would otherwise get a name for each letter case in which it was entered.
    const described = tree && describeWorkTree(IS_WINDOWS ? fs.realpathSync.native(tree) : tree)
    return described && (described.main ?? described.repository)
  } catch {
    return tree
  }
}

/** Starting git takes milliseconds, so an answer is kept for as long as the file that it depends on stays the same. */
const workTrees = new LRUCache<string, WorkTree>({ max: 10_000 })
const remotes = new LRUCache<string, string[]>({ max: 10_000 })

const versionOf = (file: string, stats: fs.Stats) => `${versionOfFile(stats)} ${file}`

/** Throws if an error hides the answer. */
export function describeWorkTree(tree: string): WorkTree {
  const file = path.join(tree, '.git')
  const link = fs.statSync(file)
  if (!link.isFile()) return { repository: file, main: tree }
  const known = workTrees.get(versionOf(file, link))
  if (known) return known
  const [own, common] = git(tree, 'rev-parse', '--git-dir', '--git-common-dir')
  // git disowns a worktree whose repository was moved, pruned or cloned again, but the link still says where that was.
  const stated = common ?? /^gitdir: *(.+)\/worktrees\/[^/]+$/.exec(fs.readFileSync(file, 'utf8').trim())?.[1]
  const repository = stated ? path.resolve(tree, stated) : file
  const isLinked = stated && (!own || path.resolve(tree, own) !== repository)
  const described = { repository, main: isLinked ? mainTreeOf(repository) : tree }
  if (common && described.main) workTrees.set(versionOf(file, link), described)
  return described
}

/** A submodule's repository names its work tree. Most others lie hidden in theirs, or are bare and have none. */
function mainTreeOf(repository: string): string | null {
  const setting = (...query: string[]) => git('/', 'config', '--file', path.join(repository, 'config'), ...query)[0]
  const named = setting('core.worktree')
  if (named) return path.resolve(repository, named)
  if (path.basename(repository) !== '.git' && setting('--bool', 'core.bare') === 'false') return null
  return path.basename(repository).startsWith('.') ? path.dirname(repository) : repository
}

/** The names of a repository's remotes. Throws if an error hides them. */
export function remotesOf(repository: string): string[] {
  const file = path.join(repository, 'config')
  if (!fs.existsSync(file)) return []
  const version = versionOf(file, fs.statSync(file))
  // Each line is a name, a tab, an address with the user's `insteadOf` applied, and the direction in brackets.
  const read = () => git('/', '--git-dir', repository, 'remote', '-v').map((line) => /\t(.+) \(/.exec(line)?.[1] ?? '.')
  return getOrCompute(remotes, version, () => [...new Set(read().flatMap((address) => keyOfRemote(address) ?? []))])
}

const commits = new LRUCache<string, boolean>({ max: 10_000 })

/** False too where git cannot tell. */
export function hasCommit(repo: string, commit: string): boolean {
  if (!/^[0-9a-f]{7,64}$/i.test(commit)) return false
  const ask = () => git(repo, 'cat-file', '-t', commit)[0] === 'commit'
  return orNull(() => getOrCompute(commits, `${commit} ${repo}`, ask)) ?? false
}

/** The environment in which git only reads. Variables such as GIT_DIR would point it at another repository. */
export function gitEnvironment(): NodeJS.ProcessEnv {
  const { PATH, HOME, XDG_CONFIG_HOME, USERPROFILE, SystemRoot } = process.env
  // A partial clone would otherwise fetch what it lacks, with the programs that its config names.
  const readOnly = { GIT_OPTIONAL_LOCKS: '0', GIT_NO_LAZY_FETCH: '1', GIT_ALLOW_PROTOCOL: '' }
  return { PATH, HOME, XDG_CONFIG_HOME, USERPROFILE, SystemRoot, LC_ALL: 'C', ...readOnly }
}

/** The lines that git prints, or none if it refuses or is not installed. Throws if it could not be run to its end. */
function git(folder: string, ...args: string[]): string[] {
  const program = gitProgram()
  if (!program) return []
  const env = gitEnvironment()
  // The daemon has no console on Windows, so each run of git would open a window.
  const options = { cwd: folder, env, encoding: 'utf8', timeout: GIT_TIMEOUT_MS, windowsHide: true } as const
  // These commands run no hook, so a repository of any owner is safe.
  const { status, stdout, error } = spawnSync(program, ['-c', 'safe.directory=*', ...args], options)
  if (status === null && codeOf(error) !== 'ENOENT') throw error ?? new Error('git was killed')
  return status === 0 ? stdout.split('\n').filter(Boolean) : []
}
