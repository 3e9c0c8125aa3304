// Finds a client's program, on the machine and in a command line.

import path from 'node:path'
import { findOnPath, foldCase } from '../base/index.ts'

const LAUNCHERS = ['npx', 'bunx', 'pnpx', 'pnpm', 'yarn', 'node', 'env']

export const isOnPath = (program: string): boolean => findOnPath(program) !== undefined

/** The name of the program that a word of a command line names, without its folder and Windows' endings. */
export const programName = (word: string): string => foldCase(path.basename(word)).replace(/\.(exe|cmd)$/, '')

/** Whether a command line starts the program, directly or through a launcher such as `npx`. */
export const startsProgram = ([first = '', ...args]: string[], isProgram: (word: string) => boolean): boolean =>
  isProgram(first) || (LAUNCHERS.includes(programName(first)) && args.some(isProgram))
