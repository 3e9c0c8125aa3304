// Remembers a folder without naming it. A hashed folder is the salted hash of each folder on the way down to it, so it can
// be found again for as long as it exists, by listing each of those folders in turn.

import { createHmac } from 'node:crypto'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { LRUCache } from 'lru-cache'
import { foldCase, getOrCompute, localPath } from '../base/index.ts'
import { ancestry } from './git.ts'
import { comparable } from './paths.ts'

/** No path and no remote starts like this. */
export const HASHED = '#'

export const isHashed = (folder: string): boolean => folder.startsWith(HASHED)

/** It is also the id of a rule, so that `hyp unignore` can find a folder's restrictions. */
export const hashOfName = (salt: string, name: string): string =>
  createHmac('sha256', salt).update(foldCase(name)).digest('base64url').slice(0, 22)

/** Every name that this process has hashed or found, by its hash. `max` would allocate at start-up. */
const names = new LRUCache<string, string>({ maxSize: 100_000, sizeCalculation: () => 1 })

export function hashFolder(salt: string, folder: string): string {
  if (isHashed(folder)) return folder
  const hashes = ancestry(comparable(folder)).map((name) => {
    const hash = hashOfName(salt, name)
    names.set(hash, name)
    return hash
  })
  return HASHED + hashes.reverse().join('/')
}

export const isHashedWithin = (salt: string, hashed: string, root: string): boolean =>
  hashed.includes(hashOfName(salt, comparable(root)))

/** An instance lists each folder once. */
export class FolderFinder {
  readonly #guesses: () => string[]
  readonly #listings = new Map<string, Map<string, string>>()
  readonly #salts = new Set<string>()

  /** `guesses` gives names that a listing may not show, such as those of deleted folders. */
  constructor(guesses: () => string[]) {
    this.#guesses = guesses
  }

  /** The folder, or the nearest one above it that can still be found. */
  find(salt: string, hashed: string): string | null {
    // The folder above a user's home often cannot be listed.
    if (!this.#salts.has(salt)) for (const guess of [os.homedir(), ...this.#guesses()]) hashFolder(salt, guess)
    this.#salts.add(salt)
    const hashes = hashed.slice(HASHED.length).split('/')
    const deepest = hashes.findLastIndex((hash) => names.has(hash))
    let found = names.get(hashes[deepest] ?? '') ?? null
    for (const hash of hashes.slice(deepest + 1)) {
      const child = found && this.#childrenOf(salt, found).get(hash)
      if (!child) break
      names.set(hash, child)
      found = child
    }
    return found
  }

  #childrenOf(salt: string, folder: string): Map<string, string> {
    const list = () => new Map(foldersIn(folder).map((each) => [hashOfName(salt, each), each]))
    return getOrCompute(this.#listings, `${salt} ${folder}`, list)
  }
}

/** The folders and links in a folder, or none if it cannot be listed. */
export function foldersIn(folder: string): string[] {
  try {
    const entries = localPath(folder) ? fs.readdirSync(folder, { withFileTypes: true }) : []
    return entries.flatMap((entry) => (entry.isFile() ? [] : path.join(folder, entry.name)))
  } catch {
    return []
  }
}
