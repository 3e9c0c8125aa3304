import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { type Command, type Host, wholeNumberUpTo, windowsProgram } from '../../src/plugin.ts'
import { startServer } from './server/server.ts'

interface Options {
  port?: number
  open: boolean
  refresh: boolean
}

export default function ui(command: Command, host: Host): void {
  command
    .option(
      '--port <number>',
      'listen on this port of 127.0.0.1, not the usual one; 0 takes any free one',
      wholeNumberUpTo('--port', 65_535),
    )
    .option('--no-open', 'print the address without opening a browser')
    .option('--no-refresh', "do not import what is new in the clients' files")
    .action(async (options: Options) => {
      const server = await startServer(host, options)
      const stopped = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')])
      console.log(server.url)
      console.error('Anyone on this machine who has this address can read your history. Ctrl-C stops the page.')
      if (options.open) openBrowser(server.launchUrl, () => console.error('No browser opened. Open the address above.'))
      await stopped
      await server.close()
    })
}

const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: 'open', win32: windowsProgram('explorer.exe') }

function openBrowser(url: string, onFailure: () => void): void {
  const opener = process.env.BROWSER || OPENERS[process.platform] || 'xdg-open'
  // Detached, so that Ctrl-C in this terminal does not close a browser that we started.
  spawn(opener, [url], { stdio: 'ignore', detached: true })
    .on('error', onFailure)
    .on('exit', (code) => {
      // explorer.exe exits with 1 even when it succeeds.
      if (code && opener !== OPENERS.win32) onFailure()
    })
    .unref()
}
