// `hyp config`: the path of config.toml and the settings in force, in a form that is safe to paste into a bug report.
import fs from 'node:fs'
import { stringify } from 'smol-toml'
import { isObject, manualPage } from '../../base/index.ts'
import { configFile, hostName } from '../../config/home.ts'
import type { Command, Host } from '../../plugin.ts'
import { redactKnownFormats } from '../../policy/redaction.ts'
import { say, warn } from '../output/terminal.ts'

const HIDDEN = '[hidden]'

const help = () => `
The keys are under ${manualPage('setup.md', 'Configuration')}.

To price a model, add a table in US dollars per million tokens:
  [prices."MODEL"]
  input = 2.0
  output = 10.0
More rates are under ${manualPage('reports.md', 'Your own prices')}.`

export default function configCommand(command: Command, host: Host): void {
  command
    .option('--json', 'print the path and the settings as JSON')
    .addHelpText('after', help)
    .action(async ({ json }: { json?: true }) => {
      const path = configFile(host.home)
      const exists = fs.existsSync(path)
      const settings = mapTexts(await settingsInForce(host), withoutSecrets)
      if (json) return say(JSON.stringify({ path, exists, settings }, null, 2))
      say(
        `# ${path}${exists ? '' : ' (it does not exist, so these are the defaults)'}\n\n${stringify(settings).trimEnd()}`,
      )
    })
}

async function settingsInForce({ config, plugins }: Host): Promise<object> {
  const { sections, ...core } = config
  const checks = await plugins.checkConfig()
  for (const { fault } of checks) if (fault) warn(fault)
  const ofPlugins = Object.entries(sections).map(([name, table]) => {
    // Only a plugin knows which of its texts are secret.
    return [name, checks.find((check) => check.name === name)?.settings ?? mapTexts(table, () => HIDDEN)]
  })
  // A pattern may spell out the very secret that it is there to find.
  const privacy = { ...core.privacy, redact_patterns: mapTexts(core.privacy.redact_patterns, () => HIDDEN) }
  return { host: hostName(config), ...core, privacy, ...Object.fromEntries(ofPlugins) }
}

function mapTexts(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === 'string') return change(value)
  if (Array.isArray(value)) return value.map((each) => mapTexts(each, change))
  if (!isObject(value) || value instanceof Date) return value
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, mapTexts(each, change)]))
}

/** A URL can hold a key as its user, its password, its query or its fragment. */
function withoutSecrets(text: string): string {
  const url = URL.parse(text)
  if (!url?.host || !(url.username || url.password || url.search || url.hash)) return redactKnownFormats(text)
  const user = url.username || url.password ? `${HIDDEN}@` : ''
  return `${url.protocol}//${user}${url.host}${redactKnownFormats(url.pathname)}${url.search && `?${HIDDEN}`}`
}
