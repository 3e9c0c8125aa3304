// `HYP_HOME`, and the paths and names that follow from the config.
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { asObject, asText, codeOf, expandHome, HypError, IS_WINDOWS, makePrivateFolder } from '../base/index.ts'
import type { Config } from './schema.ts'
import { closeToOtherUsers } from './windows-access.ts'

export const hypHome = (): string => path.resolve(expandHome(process.env.HYP_HOME || path.join(os.homedir(), '.hyp')))

export const configFile = (home: string): string => path.join(home, 'config.toml')

/** Resolves a path from the config: `~` is the user's home, and a relative path starts at `HYP_HOME`. */
export const configuredPath = (home: string, file: string): string => path.resolve(home, expandHome(file))

/** The name under which this machine's sessions are stored. */
export const hostName = (config: Config): string => config.host ?? os.hostname()

/** The name under which this machine's work appears to a team. It is set where sharing is, in `[sync]`. */
export const personName = (config: Config): string | null =>
  asText(asObject(config.sections.sync).person)?.trim() || null

/** The folders that hold a source's files: its default one, and those that the config adds. */
export const rootsOf = ({ sources }: Config, source: string, defaultRoot: string): string[] => [
  ...new Set([defaultRoot, ...(sources[source] ?? []).map((root) => root.path)]),
]

const STICKY = 0o1000

/** Creates `HYP_HOME`, and closes it to other users if it was made by hand. */
export function ensureHome(home: string): void {
  try {
    makePrivateFolder(home)
  } catch (error) {
    const code = codeOf(error)
    throw Object.assign(new HypError(`cannot create ${home} (${code}). Set HYP_HOME to a folder of yours.`), { code })
  }
  if (IS_WINDOWS) closeToOtherUsers(home)
  else removeModesOfOthers(home)
}

function removeModesOfOthers(home: string): void {
  for (const file of [home, configFile(home)]) {
    const stat = fs.lstatSync(file, { throwIfNoEntry: false })
    // A folder such as /tmp is shared on purpose.
    const isShared = stat && stat.mode & STICKY
    if (stat && stat.mode & 0o077 && !isShared && !stat.isSymbolicLink() && stat.uid === process.getuid?.()) {
      fs.chmodSync(file, stat.mode & 0o700)
    }
  }
}
