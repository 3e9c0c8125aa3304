// The options that the read commands share.

import { InvalidArgumentError, Option } from 'commander'
import { wholeNumberUpTo } from '../../base/index.ts'
import type { Command, Host } from '../../plugin.ts'
import { type Filter, type FilterText, localFilter, parseFilter } from '../../query/filter.ts'
import { FORMATS, type Format } from '../output/formats.ts'

export interface OutputOptions<Formats = Format> {
  format: Formats
  refresh: boolean
}

type Repeatable = 'repo' | 'model' | 'client' | 'host' | 'person'

export type FilterOptions = Omit<FilterText, Repeatable> & { [Key in Repeatable]?: string[] }

export type ReportOptions<Formats = Format> = OutputOptions<Formats> & FilterOptions & { limit?: number }

/** The parser carries its `words` for the shell's completion. */
export function oneOf<Word extends string>(words: readonly Word[]): (value: string) => Word {
  const parse = (value: string) => {
    const word = words.find((candidate) => candidate === value.trim().toLowerCase())
    if (word === undefined) throw new InvalidArgumentError(`Choose from ${words.join(', ')}.`)
    return word
  }
  return Object.assign(parse, { words })
}

export const MOST_ROWS = 999_999_999

/** An empty value is refused, so that an unset variable in a script does not select everything. */
function notEmpty(value: string): string {
  if (!value.trim()) throw new InvalidArgumentError('Give a value, or leave the option out.')
  return value
}

const addValue = (value: string, earlier: string[] = []) => [...earlier, notEmpty(value).trim()]

export const refreshOption = (command: Command): Command =>
  command.option('--no-refresh', "do not first import what is new in the clients' files")

export const outputOptions = (command: Command, formats: readonly string[] = FORMATS): Command =>
  refreshOption(
    command
      .option('--format <format>', formats.join(', '), oneOf(formats), 'table')
      .addOption(new Option('--json', 'the same as --format json').implies({ format: 'json' })),
  )

export const filterOptions = (command: Command): Command =>
  command
    .option('--since <time>', "a date or a time, words such as 'last week', or an age such as 7d", notEmpty)
    .option('--until <time>', 'likewise; a date is included whole', notEmpty)
    .option('--tz <zone>', 'a time zone such as Europe/Paris (default: local)', notEmpty)
    .option('--repo <repo>', 'a repository, by name or folder (repeatable)', addValue)
    .option('--model <model>', 'a model, by its whole name (repeatable)', addValue)
    .option('--client <client>', 'the program that did the work (repeatable)', addValue)
    .option('--host <host>', 'the machine that it was done on (repeatable)', addValue)
    .option('--person <person>', 'who did it, as a team knows them (repeatable)', addValue)

export const reportOptions = (command: Command, formats?: readonly string[]): Command =>
  outputOptions(filterOptions(command), formats)

export const filterOf = (
  context: Host,
  { since, until, tz, repo, model, client, host, person }: FilterOptions,
): Filter => localFilter(context, { ...parseFilter({ since, until, tz }), repo, model, client, host, person })

const TABLE_ROWS = 50

export const limitOption = (command: Command, byDefault = `${TABLE_ROWS} in a table, else all`): Command =>
  command.option(
    '--limit <rows>',
    `at most this many rows, or 0 for all (default: ${byDefault})`,
    wholeNumberUpTo('--limit', MOST_ROWS),
  )

/** Undefined is no limit. A script gets every row unless it asks for fewer. */
export const limitOf = ({ limit, format }: ReportOptions, byDefault = format === 'table' ? TABLE_ROWS : 0) =>
  (limit ?? byDefault) || undefined

/**
 * Lets arguments start with a dash, as in `hyp search -rf` or SQL that opens with a comment, while a mistyped long
 * option is still refused. The check needs the raw arguments, since anything may follow `--`.
 */
export function allowDashedArguments(command: Command): Command {
  const parseOptions = command.parseOptions.bind(command)
  command.parseOptions = (args) => {
    const parsed = parseOptions(args)
    const end = parsed.unknown.includes('--') ? parsed.unknown.indexOf('--') : parsed.unknown.length
    const isOption = (word: string) => word === '-h' || /^--[a-z][\w-]*(=|$)/i.test(word)
    if (parsed.unknown.slice(0, end).some(isOption)) return parsed
    return { operands: [...parsed.operands, ...parsed.unknown.toSpliced(end, 1)], unknown: [] }
  }
  return command
}
