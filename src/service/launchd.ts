import os from 'node:os'
import path from 'node:path'
import { pause } from '../base/retry.ts'
import { type Definition, serviceName } from './definition.ts'
import { attempt, demand, type Manager } from './manager.ts'

/** A little longer than the `ExitTimeOut` after which launchd kills the daemon. */
const UNLOAD_WAIT_MS = 95_000

export function launchd(home: string): Manager {
  const label = `local.${serviceName(home)}`
  const file = path.join(os.homedir(), 'Library/LaunchAgents', `${label}.plist`)
  const domain = `gui/${process.getuid?.()}`
  const target = `${domain}/${label}`
  const isLoaded = () => attempt('launchctl', ['print', target]).ok
  return {
    name: 'launchd',
    file,
    render: (definition) => renderAgent(label, definition),
    renderCommand,
    // launchctl takes no notice of HOME, so a temporary home would otherwise reach the user's real agents.
    isUsable: () =>
      process.platform === 'darwin' &&
      os.homedir() === os.userInfo().homedir &&
      attempt('launchctl', ['print', domain]).ok,
    enable: () => demand('launchctl', ['enable', target]),
    // launchd loads every file in the folder at login, so removing the file is enough.
    disable() {},
    start: () => demand('launchctl', isLoaded() ? ['kickstart', target] : ['bootstrap', domain, file]),
    stop() {
      // bootout can report a failure while the daemon is still draining, and returns before the job is gone. Until then
      // the job can neither be loaded nor started again.
      if (isLoaded()) attempt('launchctl', ['bootout', target])
      for (const deadline = performance.now() + UNLOAD_WAIT_MS; isLoaded() && performance.now() < deadline; ) pause(100)
    },
  }
}

const escaped = (text: string) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')
const string = (text: string) => `<string>${escaped(text)}</string>`
const renderCommand = (command: string[]) => command.map(string).join('\n    ')

function renderAgent(label: string, { command, env, outputFile }: Definition): string {
  const variables = Object.entries(env).map(([name, value]) => `<key>${name}</key>${string(value)}`)
  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${string(label)}
  <key>ProgramArguments</key>
  <array>
    ${renderCommand(command)}
  </array>
  <key>EnvironmentVariables</key>
  <dict>
    ${variables.join('\n    ')}
  </dict>
  <key>StandardErrorPath</key>${string(outputFile)}
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
  <key>ThrottleInterval</key><integer>2</integer>
  <key>ExitTimeOut</key><integer>90</integer>
  <key>ProcessType</key><string>Interactive</string>
  <key>Umask</key><integer>63</integer>
</dict>
</plist>
`
}
