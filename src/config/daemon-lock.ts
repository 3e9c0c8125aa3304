// One daemon per home. `daemon.lock` says whether one runs, and `daemon.json` describes it.
import fs from 'node:fs'
import path from 'node:path'
import { asNumber, HypError, isLocked, parseObject, tryLock, writeFileAtomically } from '../base/index.ts'
import { ensureHome } from './home.ts'

export interface RunningDaemon {
  /** Both are null until it listens, and when a full disk kept it from saying. */
  pid: number | null
  port: number | null
  watching: boolean
}

export interface DaemonLock {
  /** Tells other processes where the daemon is. Throws if the disk refuses. */
  announce(port: number, watching: boolean): void
  release(): void
}

/** Long enough to outlast another process's `runningDaemon`. */
const WAIT_MS = 500

const lockFile = (home: string) => path.join(home, 'daemon.lock')
const noteFile = (home: string) => path.join(home, 'daemon.json')
const stopFile = (home: string) => path.join(home, 'daemon.stop')

/** Keep the result reachable: the lock is also released when it is garbage collected. */
export function lockHome(home: string): DaemonLock {
  ensureHome(home)
  const unlock = takeLock(home)
  if (!unlock) throw alreadyRunning(home)
  for (const file of [noteFile(home), stopFile(home)]) fs.rmSync(file, { force: true })
  return {
    announce: (port, watching) =>
      writeFileAtomically(noteFile(home), JSON.stringify({ pid: process.pid, port, watching })),
    release() {
      // A daemon without SQLite holds no lock, so its successor may have announced itself by now.
      if (lastAnnounced(home).pid === process.pid) fs.rmSync(noteFile(home), { force: true })
      fs.rmSync(stopFile(home), { force: true })
      unlock()
    },
  }
}

function takeLock(home: string): (() => void) | null {
  try {
    return tryLock(lockFile(home), WAIT_MS)
  } catch (error) {
    // SQLite did not load, as after a change of Node. Nothing can be stored then, but clients still need the relay.
    if (error instanceof HypError) return () => {}
    throw error
  }
}

/** On Windows one process can only kill another, not signal it. A file asks instead, which only the home's user can write. */
export const requestStop = (home: string): void => fs.writeFileSync(stopFile(home), '')

const STOP_POLL_MS = 200

/** Call it while holding the lock, since taking that removes an earlier daemon's request. */
export function onStopRequest(home: string, stop: () => void): void {
  const timer = setInterval(() => {
    if (!fs.existsSync(stopFile(home))) return
    clearInterval(timer)
    stop()
  }, STOP_POLL_MS).unref()
}

/** The daemon that holds this home now, if any. It creates nothing. */
export const runningDaemon = (home: string): RunningDaemon | null =>
  isLocked(lockFile(home)) ? lastAnnounced(home) : null

/** It may be of a daemon that has crashed since. */
export function lastAnnounced(home: string): RunningDaemon {
  try {
    const note = parseObject(fs.readFileSync(noteFile(home), 'utf8'))
    return { pid: asNumber(note?.pid), port: asNumber(note?.port), watching: note?.watching === true }
  } catch {
    return { pid: null, port: null, watching: false }
  }
}

function alreadyRunning(home: string): HypError {
  const { pid, port } = lastAnnounced(home)
  const where = pid ? ` (pid ${pid}, port ${port})` : ''
  return new HypError(
    `a daemon already serves ${home}${where}. Stop it with 'hyp daemon stop', or set another HYP_HOME.`,
  )
}
