// Finds the stored repositories and folders that a name, a clone URL or a folder refers to.
import fs from 'node:fs'
import path from 'node:path'
import { type Database, existsHere, expandHome, HypError, isInside } from '../base/index.ts'
import { repoOfFolder, workTreeOf } from '../policy/git.ts'
import { resolveLinks } from '../policy/paths.ts'
import { repoOfRemote } from '../policy/remotes.ts'

/** Drops the scheme, the user and `.git`, so that a clone URL compares equal to `github.com/acme/shop`. */
const bare = (repo: string) =>
  repo
    .toLowerCase()
    .replace(/^[a-z+]+:\/\//, '')
    .replace(/^[^/]*@/, '')
    .replace(/[:\\]/g, '/')
    .replace(/(\.git)?\/*$/, '')

const MOST_SEGMENTS = 10

/** The ways to name a repository by its last segments, the shortest first. */
export function endingsOf(repo: string): string[] {
  const segments = bare(repo).split('/').slice(-MOST_SEGMENTS)
  return segments.map((_, count) => segments.slice(-1 - count).join('/'))
}

interface Place {
  repo: string | null
  cwd: string | null
}

type Rule = (place: Place) => boolean

export interface RepoSelection {
  repos: string[]
  /** The working folders of the selected sessions that have no repository. */
  folders: string[]
}

/** Tries the exact name, then its last segments, then a folder. Throws if several repositories have the name. */
export function selectRepo(db: Database, wanted: string): RepoSelection {
  const places = db.prepare<[], Place>('SELECT DISTINCT repo, cwd FROM session WHERE kept').all()
  const isPath = /^(\.\.?|~)([\\/]|$)/.test(wanted)
  const name = isPath ? path.resolve(expandHome(wanted)) : wanted
  const repos = reposNamed(reposOf(places), name)
  if (repos.length) return { repos, folders: [] }
  const folder = fs.existsSync(name) ? path.resolve(name) : name
  return selectFolder(places, folder.replace(/(?<=.)\/$/, ''))
}

const reposOf = (places: Place[]) => [...new Set(places.flatMap(({ repo }) => repo ?? []))].sort()

function reposNamed(repos: string[], name: string): string[] {
  if (repos.includes(name)) return [name]
  const same = repos.filter((repo) => [bare(name), bare(repoOfRemote(name))].includes(bare(repo)))
  const ending = same.length ? same : repos.filter((repo) => bare(repo).endsWith(`/${bare(name)}`))
  if (new Set(ending.map(bare)).size < 2) return ending
  const advice = 'Give more of the name, or repeat the filter to add them up.'
  throw new HypError(`'${name}' is the name of ${ending.length} repositories: ${ending.join(', ')}. ${advice}`, 2)
}

/** Links are resolved on both sides, since a shell and a client may reach one folder by different paths. */
function selectFolder(stored: Place[], given: string): RepoSelection {
  const folder = resolveLinks(given)
  const places = stored.map(({ repo, cwd }) => ({ repo, cwd: cwd && resolveLinks(cwd), stated: cwd }))
  const inGit = places.filter(({ repo }) => repo !== null)
  const rule = folderRules(inGit, folder).find((candidate) => inGit.some(candidate))
  return {
    repos: rule ? reposOf(inGit.filter(rule)) : [],
    folders: places.flatMap(({ repo, cwd, stated }) => (!repo && cwd && stated && isInside(cwd, folder) ? stated : [])),
  }
}

/**
 * A folder means the repositories below it, or else the one that it is in. The rules never look above the folder's
 * work tree, and the root of a work tree does not select the repositories nested in it.
 */
function folderRules(places: Place[], folder: string): Rule[] {
  const tree = workTreeOf(folder)
  const own = repoOfFolder(folder)
  const around = places.map(({ cwd }) => (cwd && isInside(folder, cwd) && isInside(cwd, tree ?? cwd) ? cwd : ''))
  const nearest = around.reduce((longest, cwd) => (cwd.length > longest.length ? cwd : longest), '')
  const isOwn: Rule = ({ repo, cwd }) => own !== null && (repo === own || (cwd !== null && repoOfFolder(cwd) === own))
  return [
    ({ cwd }) => folder !== tree && cwd !== null && isInside(cwd, folder),
    ({ cwd }) => cwd === nearest,
    // Folders that still exist are tried first, because a deleted one may have been a separate repository.
    (place) => isOwn(place) && existsHere(place.cwd ?? ''),
    isOwn,
  ]
}
