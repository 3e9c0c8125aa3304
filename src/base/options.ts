// Parsers for the values of a command's options.
import { HypError } from './errors.ts'

/** Makes a flag add up when it is repeated. */
export const collect = (value: string, all: string[] = []): string[] => [...all, value]

/** The parser of a number that a person types for `name`, such as an option. */
export const wholeNumberUpTo =
  (name: string, most: number) =>
  (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) <= most) return Number(text)
    throw new HypError(`${name} takes a number from 0 to ${most}, not '${text}'.`, 2)
  }
