// Starts and stops a home's daemon: through its service if it has one, else as a detached process.
import { type ChildProcess, spawn } from 'node:child_process'
import fs from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { codeOf, HypError, IS_WINDOWS } from '../base/index.ts'
import type { Context } from '../config/context.ts'
import { lastAnnounced, requestStop, runningDaemon } from '../config/daemon-lock.ts'
import { configFile, ensureHome } from '../config/home.ts'
import { loadConfig } from '../config/load.ts'
import { askDaemon, type Status } from '../gateway/status.ts'
import { assertNoOtherHost } from '../store/one-host.ts'
import { defineService, outputFile } from './definition.ts'
import { installedService } from './service.ts'

const START_MS = 30_000
const DRAIN_MS = 80_000
const KILL_MS = 5000

/** The status of this home's daemon, if it answers. One that could not load SQLite holds no lock, but still answers. */
export async function daemonStatus(home: string): Promise<Status | null> {
  const { port } = lastAnnounced(home)
  const answer = port ? await askDaemon(home, port) : null
  return answer?.kind === 'ours' ? answer.status : null
}

const findDaemon = async (home: string) => runningDaemon(home) ?? (await daemonStatus(home))

/** Starts the daemon unless it runs, and resolves once it answers. Several processes may do this at once. */
export async function ensureDaemon(context: Context): Promise<Status> {
  const { home } = context
  const isRunning = (await findDaemon(home)) !== null
  const child = isRunning ? undefined : await launch(context)
  const status = await poll(START_MS, async () => {
    const status = await daemonStatus(home)
    // Another process started the daemon first. Our child has to exit, or it could take the lock after the next stop.
    if (status && child && status.pid !== child.pid && isAlive(child)) return false
    if (status) return status.capture.state !== 'starting' && status
    if (child && !isAlive(child) && !runningDaemon(home)) throw didNotStart(home)
    if (isRunning) assertNoOtherHost(home)
    return false
  })
  if (status) return status
  if (!runningDaemon(home)) throw didNotStart(home)
  throw new HypError("the daemon is running but does not answer. Run 'hyp daemon restart'.")
}

/** Resolves to whether one was running. A daemon that does not end in time is killed, which loses nothing stored. */
export async function stopDaemon(home: string): Promise<boolean> {
  const holder = await findDaemon(home)
  const isHung = holder?.port && (await askDaemon(home, holder.port)).kind === 'silent'
  // The process id of another machine's daemon would name some other program here.
  if (holder && !(await daemonStatus(home))) assertNoOtherHost(home)
  const service = installedService(home)
  if (service?.isUsable()) service.stop()
  for (const [signal, limitMs] of [
    ['SIGTERM', isHung ? KILL_MS : DRAIN_MS],
    ['SIGKILL', KILL_MS],
  ] as const) {
    let signalled = false
    const stopped = await poll(limitMs, async () => {
      // The pid is that of a daemon that runs now, so it cannot be a reused one. One that is starting has none yet.
      const daemon = await findDaemon(home)
      if (daemon?.pid && !signalled) signalled = send(home, daemon.pid, signal)
      return daemon === null
    })
    if (stopped) return holder !== null
  }
  throw new HypError(`the daemon did not stop. End the 'hyp daemon run' process that serves ${home}.`)
}

/** Throws if the daemon could not start with today's config. Its own port does not count as taken. */
export async function assertStartable(home: string): Promise<void> {
  const { port } = loadConfig(home).gateway
  if (port === 0 || (await askDaemon(home, port)).kind === 'closed' || (await findDaemon(home))?.port === port) return
  // Another process may be starting it this moment.
  if (runningDaemon(home)?.port === null) return
  throw new HypError(`another program listens on port ${port}. Stop it, or set [gateway] port in ${configFile(home)}.`)
}

const isAlive = (child: ChildProcess) => child.pid !== undefined && child.exitCode === null && child.signalCode === null

/** Resolves to the process, unless a service manager starts it. */
async function launch(context: Context): Promise<ChildProcess | undefined> {
  const { home } = context
  await assertStartable(home)
  ensureHome(home)
  const output = fs.openSync(outputFile(home), 'w', 0o600)
  try {
    const service = installedService(home)
    if (service?.isUsable()) {
      service.start()
      return undefined
    }
    const { command, env } = defineService(context)
    const [program = '', ...args] = command
    const child = spawn(program, args, {
      cwd: home,
      env: { ...process.env, ...env },
      detached: true,
      windowsHide: true,
      stdio: ['ignore', output, output],
    })
    // One that could not be spawned has no pid, which is how that is noticed.
    child.on('error', () => {}).unref()
    return child
  } finally {
    fs.closeSync(output)
  }
}

function didNotStart(home: string): HypError {
  const output = fs.existsSync(outputFile(home)) ? fs.readFileSync(outputFile(home), 'utf8') : ''
  const reason = /^hyp: (.*)/m.exec(output)?.[1] ?? "run 'hyp daemon run' to see why."
  return new HypError(`the daemon did not start: ${reason}`)
}

function send(home: string, pid: number, signal: NodeJS.Signals): true {
  try {
    if (IS_WINDOWS && signal === 'SIGTERM') requestStop(home)
    else process.kill(pid, signal)
    return true
  } catch (error) {
    if (codeOf(error) === 'ESRCH') return true
    throw new HypError(`cannot stop the daemon, pid ${pid} (${codeOf(error)}). Stop it as the user who started it.`)
  }
}

async function poll<T>(limitMs: number, probe: () => T | false | Promise<T | false>): Promise<T | false> {
  for (const deadline = performance.now() + limitMs; performance.now() < deadline; await sleep(50)) {
    const value = await probe()
    if (value) return value
  }
  return false
}
