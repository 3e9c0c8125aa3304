import { HypError, manualPage, messageOf, readSettingsText } from '../base/index.ts'
import { configFile, configuredPath } from './home.ts'
import { type Config, parseConfig } from './schema.ts'

export function loadConfig(home: string): Config {
  const file = configFile(home)
  try {
    const config = parseConfig(readSettingsText(file).replace(/^\ufeff/, ''))
    for (const root of Object.values(config.sources).flat()) root.path = configuredPath(home, root.path)
    return config
  } catch (error) {
    if (error instanceof HypError) throw error
    throw new HypError(`${file}: ${messageOf(error)}. See ${manualPage('setup.md', 'Configuration')}.`)
  }
}
