import { Command } from 'commander'
import { HypError, printable, VERSION } from '../base/index.ts'
import { defaultConfig } from '../config/defaults.ts'
import { hypHome } from '../config/home.ts'
import type { CommandEntry, Host } from '../plugin.ts'
import { ALIASES, COMMANDS, isQuiet, survivesBadConfig } from './commands.ts'
import { addExamples, fullHelp, shortHelp } from './help.ts'
import { type CommandHost, createHost } from './host/host.ts'
import { stdout } from './output/terminal.ts'
import { refuseRepeatedOptions } from './repeated-options.ts'

const HELP = ['-h', '--help']
const PROGRAM_FLAGS = [...HELP, '-V', '--version']

const warned = new Set<string>()

/** Each warning is printed once, though `hyp tail` meets the same fault on every poll. */
const warn: Host['log'] = (event, fields = {}) => {
  const line = printable(['hyp', event.replaceAll('_', ' '), ...Object.values(fields)].join(': '))
  if (!warned.has(line)) console.error(line)
  warned.add(line)
}

/** `hyp` alone, or with options only, is the overview. */
export function withDefaultCommand(args: string[]): string[] {
  const [first = '-'] = args
  return first.startsWith('-') && !PROGRAM_FLAGS.includes(first) ? ['overview', ...args] : args
}

const onlyExplains = (args: string[]) =>
  ['help', 'version', 'completion', ...PROGRAM_FLAGS].includes(args[0] ?? '') ||
  (HELP.includes(args.at(-1) ?? '') && !args.includes('--'))

async function loadHost(args: string[]): Promise<CommandHost> {
  try {
    return await createHost(isQuiet(args) ? () => {} : warn)
  } catch (error) {
    if (!(error instanceof HypError && (onlyExplains(args) || survivesBadConfig(args)))) throw error
    warn('config_ignored', { reason: error.message })
    return createHost(warn, hypHome(), defaultConfig())
  }
}

export function commandsOf(host: CommandHost): Map<string, CommandEntry> {
  const entries = new Map(Object.entries(COMMANDS))
  for (const [name, entry] of host.commands) if (!entries.has(name)) entries.set(name, entry)
  return entries
}

/** Lists every command, but loads only those that are `wanted`. */
export async function buildProgram(host: CommandHost, wanted: (name: string) => boolean): Promise<Command> {
  const program = new Command('hyp')
    .description('One exact, private, queryable history of your work with coding agents.')
    .version(VERSION)
    .enablePositionalOptions()
    .configureOutput({
      writeOut: (text) => stdout().write(text),
      outputError: (message, write) => write(printable(message.replace(/^error:/, 'hyp:'))),
    })
    .exitOverride()
  for (const [name, entry] of commandsOf(host)) {
    const command = program.command(name).description(entry.summary)
    if (!wanted(name)) continue
    await (await entry.load()).default(command, host)
    addExamples(command, entry)
  }
  refuseRepeatedOptions(program)
  return program
}

export async function runProgram(typed: string[]): Promise<void> {
  const host = await loadHost(typed)
  const entries = commandsOf(host)
  const at = typed[0] === 'help' ? 1 : 0
  const word = typed[at] ?? ''
  // A plugin's command of the same name comes before an alias.
  const args = typed.toSpliced(at, 1, ...((!entries.has(word) && ALIASES.get(word)) || typed.slice(at, at + 1)))
  // Completion needs the options of the command that is being typed.
  const wanted = args[0] === 'completion' ? args : [args[at]]
  const program = await buildProgram(host, (name) => wanted.includes(name))
  program.configureHelp({ formatHelp: () => (args.includes('--all') ? fullHelp : shortHelp)(program, entries) })
  await program.parseAsync(args, { from: 'user' })
}
