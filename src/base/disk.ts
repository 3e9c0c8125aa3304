// Says what a failed write means. On a full disk SQLite often says only "disk I/O error".
import fs from 'node:fs'
import path from 'node:path'
import { codeOf, HypError } from './errors.ts'
import { isDamage } from './sqlite.ts'

const NEARLY_FULL = { bytes: 1_000_000, files: 10 }

/** `folder` is where the write went. An error that has nothing to do with the disk is returned as it is. */
export function explainDiskFault(error: unknown, folder: string): unknown {
  const code = codeOf(error)
  if (error instanceof HypError) return error
  const explained = (message: string) => Object.assign(new HypError(message), { code })
  const full = (place: string) =>
    explained(`the disk that holds ${place} is full (${code}). Free some space there, and run the command again.`)
  if (code === 'SQLITE_FULL' || (/^SQLITE_(IOERR|CANTOPEN)/.test(code) && isFull(folder))) return full(folder)
  if (code.startsWith('SQLITE_IOERR'))
    return explained(
      `the disk that holds ${folder} is full, over a quota or failing (${code}). Check it, and try again.`,
    )
  if (isDamage(error)) return explained(`a database in ${folder} is damaged (${code}). Run 'hyp doctor'.`)
  if (code !== 'ENOSPC' && code !== 'EDQUOT') return error
  // An error of an open file has no path, and may be about another disk, such as the one that output goes to.
  const file = (error as NodeJS.ErrnoException).path
  return full(file ? path.dirname(file) : isFull(folder) ? folder : 'the output')
}

function isFull(folder: string): boolean {
  try {
    const { bavail, bsize, files, ffree } = fs.statfsSync(folder)
    return bavail * bsize < NEARLY_FULL.bytes || (files > 0 && ffree < NEARLY_FULL.files)
  } catch {
    return false
  }
}
