// Makes the host: reads the config, loads the user's plugins and the built-in ones, and wraps their hooks.

import { pathToFileURL } from 'node:url'
import {
  asObject,
  asText,
  HypError,
  increment,
  isObject,
  manualPage,
  messageOf,
  readSettingsText,
} from '../../base/index.ts'
import { defaultConfig } from '../../config/defaults.ts'
import { configFile, configuredPath, hypHome } from '../../config/home.ts'
import type { Config } from '../../config/schema.ts'
import type { CommandEntry, Host, Plugin } from '../../plugin.ts'
import { BUILT_IN } from './built-in.ts'
import { inTime, wrapHooks } from './hooks.ts'

/** The host, with the commands that plugins add. */
export interface CommandHost extends Host {
  commands: [name: string, entry: CommandEntry][]
}

/** A plugin that fails to load is reported and left out. Throws if the config is faulty. */
export async function createHost(log: Host['log'], home = hypHome(), given?: Config): Promise<CommandHost> {
  const config = given ?? (await configOf(home))
  const pendingCounts = new Map<string, number>()
  const count = (name: string, by = 1) => void increment(pendingCounts, name, by)
  const own: Plugin[] = []
  for (const file of config.plugins) {
    try {
      own.push(await importPlugin(configuredPath(home, file)))
    } catch (error) {
      count('plugin_errors')
      log('plugin_not_loaded', { plugin: file, reason: messageOf(error) })
    }
  }
  const plugins = [...own, ...BUILT_IN]
  const allLoaded = own.length === config.plugins.length
  // A plugin that did not load may own the key in question.
  const unowned = allLoaded && unownedKey(config, plugins)
  if (unowned)
    throw new HypError(`${configFile(home)}: unknown key '${unowned}'. See ${manualPage('setup.md', 'Configuration')}.`)

  const host = {
    ...{ home, config, log, count, pendingCounts },
    history: () => import('../../plugin-api/history.ts'),
    sharing: () => import('../../plugin-api/sharing.ts'),
    commands: plugins.flatMap(({ commands }) => Object.entries(commands ?? {}).filter(([, entry]) => isObject(entry))),
  } as CommandHost
  host.plugins = wrapHooks(host, plugins, allLoaded)
  return host
}

/** Most homes have no config.toml, and its parser and validator take a tenth of a report's time to load. */
async function configOf(home: string): Promise<Config> {
  if (readSettingsText(configFile(home)) === '') return defaultConfig()
  return (await import('../../config/load.ts')).loadConfig(home)
}

async function importPlugin(file: string): Promise<Plugin> {
  const { default: plugin } = await inTime(import(pathToFileURL(file).href))
  if (!asText(asObject(plugin).name)) throw new Error('its default export must be an object with a name')
  return plugin
}

function unownedKey({ sections, sources, gateway }: Config, plugins: Plugin[]): string | undefined {
  const without = (table: object, hook: keyof Plugin) =>
    Object.keys(table).filter((name) => !plugins.some((plugin) => plugin.name === name && plugin[hook]))
  return [
    ...without(sections, 'name'),
    ...without(sources, 'source').map((name) => `sources.${name}`),
    ...without(gateway.upstreams, 'provider').map((name) => `gateway.upstreams.${name}`),
  ][0]
}
