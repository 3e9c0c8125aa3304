// The daemon's life, in an order that never leaves a client pointed at a closed port. Each step tells `say` what it did.
import fs from 'node:fs'
import { forgetUnusedUpstreams } from '../attach/attachment.ts'
import { detachAll, freeClients, reattach } from '../attach/routes.ts'
import { HypError, VERSION } from '../base/index.ts'
import type { Context } from '../config/context.ts'
import { runningDaemon } from '../config/daemon-lock.ts'
import { configFile, ensureHome } from '../config/home.ts'
import type { Status } from '../gateway/status.ts'
import { assertStartable, daemonStatus, ensureDaemon, stopDaemon } from './process.ts'
import { installedService, NO_SERVICE, removeService, usableManager, writeService } from './service.ts'

type Say = (line: string) => void

const NO_MANAGER =
  `${NO_SERVICE}, so nothing restarts the daemon after a crash or a reboot. ` +
  "Add 'hyp daemon ensure --hook' to your shell profile."

/** With `resume`, it also attaches again what `stop` detached. */
export async function start(context: Context, say: Say, { resume = true } = {}): Promise<Status> {
  const wasRunning = runningDaemon(context.home) !== null
  const status = await ensureDaemon(context).catch(async (error) => {
    throw await freeClients(context, error)
  })
  say(`${wasRunning ? 'The daemon is running' : 'Started the daemon'} on 127.0.0.1:${status.port}, pid ${status.pid}.`)
  if (status.capture.state === 'failing')
    say(`It forwards, but cannot record (${status.capture.error}). Run 'hyp doctor'.`)
  for (const line of reattach(context, await context.plugins.clients(), status.port, { resume })) say(line)
  return status
}

export async function stop(context: Context, say: Say, { pause = true } = {}): Promise<void> {
  const detached = await detachAll(context, { pause })
  for (const line of detached) say(line)
  say((await stopDaemon(context.home)) ? 'Stopped the daemon.' : 'The daemon was not running.')
  forgetUnusedUpstreams(context)
  if (detached.length) say('Threads that are open now keep their old route: quit and resume them.')
}

/** Clients stay attached, and wait out the gap. `between` runs while no daemon does. */
export async function restart(context: Context, say: Say, between = () => {}): Promise<Status> {
  await assertStartable(context.home)
  if ((await daemonStatus(context.home))?.upstreams.source === 'flag') {
    throw new HypError(
      'the running daemon was given --upstream, which a new one would not know. ' +
        `Set [gateway] upstream in ${configFile(context.home)}, and run 'hyp daemon stop' first.`,
    )
  }
  await stopDaemon(context.home)
  try {
    between()
  } catch (error) {
    throw await freeClients(context, error)
  }
  return start(context, say)
}

export async function install(context: Context, say: Say): Promise<Status> {
  const manager = usableManager(context.home)
  if (!manager) {
    const isOutdated = ((await daemonStatus(context.home))?.version ?? VERSION) !== VERSION
    const status = await (isOutdated ? restart : start)(context, say)
    say(NO_MANAGER)
    return status
  }
  return restart(context, say, () => {
    ensureHome(context.home)
    writeService(context, manager)
    say(`Installed the ${manager.name} service ${manager.file}.`)
  })
}

export async function uninstall(context: Context, say: Say): Promise<void> {
  await stop(context, say, { pause: false })
  const service = installedService(context.home)
  if (service) {
    removeService(service)
    say(`Removed the ${service.name} service ${service.file}.`)
  }
  if (fs.existsSync(context.home)) say(`Your history stays in ${context.home}. Delete that folder to remove it too.`)
}
