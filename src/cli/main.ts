#!/usr/bin/env node
// The entry point of the command line. It turns a failure into one line and an exit code.
import { CommanderError } from 'commander'
import { explainDiskFault, HypError, messageOf, printable } from '../base/index.ts'
import { hypHome } from '../config/home.ts'
import { isQuiet, outlivesOutput } from './commands.ts'
import { stdout } from './output/terminal.ts'
import { runProgram, withDefaultCommand } from './program.ts'

const args = withDefaultCommand(process.argv.slice(2))
if (outlivesOutput(args)) for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {})
// From here on, a reader that leaves ends any other command quietly.
else stdout()
try {
  await runProgram(args)
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2
  } else if (isQuiet(args) && !(error instanceof HypError && error.exitCode === 2)) {
    console.log(`hyp: see 'hyp doctor'`)
  } else {
    console.error(process.env.HYP_DEBUG ? error : `hyp: ${printable(messageOf(explainDiskFault(error, hypHome())))}`)
    process.exitCode = error instanceof HypError ? error.exitCode : 1
  }
}
