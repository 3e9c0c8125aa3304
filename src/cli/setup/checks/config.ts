// Checks of config.toml, by the same code that the commands and the daemon read it with.
import { messageOf, nearestName, shell } from '../../../base/index.ts'
import { configFile } from '../../../config/home.ts'
import { extraAuthorities } from '../../../gateway/trust.ts'
import type { Host } from '../../../plugin.ts'
import { loadRedaction } from '../../../policy/redaction.ts'
import { filterChoices } from '../../../query/contents.ts'
import { StoreReader } from '../../../store/reader.ts'
import { createHost } from '../../host/host.ts'
import { type Finding, failure, ok, warning } from './finding.ts'

export const edit = (file: string): string => `${process.env.EDITOR || shell.editor} ${shell.word(file)}`
export const editConfig = (home: string): string => edit(configFile(home))

export async function checkConfig(host: Host): Promise<Finding> {
  const faults = await faultsOfConfig(host.home)
  if (faults.length) return failure(faults.join('; '), editConfig(host.home))
  const unused = unusedPrices(host)
  return unused.length ? warning(unused.join('; '), editConfig(host.home)) : ok('valid')
}

/** Reads the config again: this command was given the defaults if it is faulty. */
async function faultsOfConfig(home: string): Promise<string[]> {
  const faults: string[] = []
  const addFault = (error: unknown) => void faults.push(messageOf(error))
  const note: Host['log'] = (_, fields = {}) =>
    faults.push(`a plugin did not load: ${Object.values(fields).join(': ')}`)
  const host = await createHost(note, home).catch(addFault)
  if (!host) return faults
  // What the checks below would log, they also return.
  host.log = () => {}
  faults.push(...(await host.plugins.checkConfig()).flatMap(({ fault }) => fault ?? []))
  await loadRedaction(host.config.privacy).catch(addFault)
  try {
    extraAuthorities(host)
  } catch (error) {
    addFault(error)
  }
  return faults
}

/** A price applies only to a model of exactly its name, so a misspelt one would change nothing. */
function unusedPrices({ home, config, plugins }: Host): string[] {
  const isListed = (model: string) =>
    plugins.providers.some(({ prices }) => prices?.tariff(model.trim().toLowerCase(), null, new Date()))
  const unlisted = Object.keys(config.prices).filter((model) => !isListed(model))
  const used = unlisted.length ? usedModels(home) : []
  return unlisted
    .filter((model) => !used.some((each) => each.trim().toLowerCase() === model.trim().toLowerCase()))
    .map((model) => {
      const nearest = nearestName(model, used)
      const hint = nearest ? ` (the nearest is '${nearest}')` : ''
      return `there is a price for '${model}', but no price list or recorded response has that model${hint}`
    })
}

function usedModels(home: string): string[] {
  try {
    return StoreReader.read(home, ({ db }) => filterChoices(db).models)
  } catch {
    // The check of the store says what is wrong with it.
    return []
  }
}
