import { forgetUnusedUpstreams, readAttachment } from '../../attach/attachment.ts'
import { messageOf, wholeNumberUpTo } from '../../base/index.ts'
import type { DaemonOptions } from '../../daemon/run.ts'
import { loadDaemonVariables } from '../../daemon/variables.ts'
import type { Command, Host } from '../../plugin.ts'
import { createHost } from '../host/host.ts'
import { say, warn } from '../output/terminal.ts'
import { printLog } from './logs.ts'

const STEPS = {
  install: 'Start the daemon now and at every login',
  uninstall: 'Detach the clients, stop the daemon and remove the service',
  start: 'Start the daemon, and attach again what stop detached',
  stop: 'Detach the clients and stop the daemon',
  restart: 'Restart the daemon, as after a change to config.toml or an upgrade',
} as const

// The daemon itself starts through this file, and should not hold the service code in memory.
const lifecycle = () => import('../../service/lifecycle.ts')

export default function daemon(command: Command, host: Host): void {
  command
    .command('run')
    .description('Run the daemon in the foreground')
    .option('--port <number>', 'the port on 127.0.0.1; 0 picks a free one', wholeNumberUpTo('--port', 65_535))
    .option('--upstream <url>', "forward the default provider's requests here")
    .option('--no-watch', "import none of the clients' own files")
    .option(
      '--service',
      'as the service runs it: detach the clients if it cannot start, and take them along to a new port',
    )
    .action((options) => runInForeground(host, options))

  for (const step of Object.keys(STEPS) as (keyof typeof STEPS)[]) {
    command
      .command(step)
      .description(STEPS[step])
      .action(async () => {
        await (await lifecycle())[step](host, say)
      })
  }

  command
    .command('ensure')
    .description('Start the daemon unless it is running')
    .option('--hook', 'for shell profiles and hooks: print only problems, and always exit 0')
    .action(async ({ hook }: { hook?: boolean }) => {
      try {
        await (await lifecycle()).start(host, hook ? () => {} : say, { resume: false })
      } catch (error) {
        if (!hook) throw error
        warn(messageOf(error))
      }
    })

  command
    .command('logs')
    .description("Print the daemon's log, one JSON object a line")
    .option('-n, --lines <count>', 'how many of the last lines', wholeNumberUpTo('--lines', 1_000_000), 50)
    .option('-f, --follow', 'go on printing new lines')
    .action((options) => printLog(host.home, options))
}

async function runInForeground(host: Host, options: DaemonOptions & { service?: boolean }): Promise<void> {
  for (const prepare of [loadDaemonVariables, forgetUnusedUpstreams]) {
    try {
      prepare(host)
    } catch (error) {
      // A client may be waiting for this port, so the daemon starts all the same.
      warn(messageOf(error))
    }
  }
  const { runDaemon, runUnattended } = await import('../../daemon/run.ts')
  if (options.service) return runUnattended(host, () => createHost(host.log), options)
  await runDaemon(host, options)
  if (process.stderr.isTTY && readAttachment(host).changes.some(({ paused }) => !paused)) {
    warn("A client is still attached, and will wait for this gateway. Run 'hyp daemon start' or 'hyp detach'.")
  }
}
