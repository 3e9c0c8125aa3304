// Turns tokens into cost, by the prices of the config and then by those of each provider.
import { LRUCache } from 'lru-cache'
import { DAY_MS, getOrCompute } from '../base/index.ts'
import type { Context } from '../config/context.ts'
import type { Tariff, TokenCounts } from '../records/index.ts'

export interface PricedUsage {
  provider?: string | null | undefined
  model?: string | null | undefined
  serviceTier?: string | null | undefined
  region?: string | null | undefined
  webSearches?: number | null | undefined
  at: number | null
  tokens: TokenCounts
  /** Where `tokens` are only a part of a request: its whole input, which chooses the rates. */
  wholeInput?: number
}

/** Whole nano-dollars, or null when the price is not known. */
type Cost = number | null

export type Pricer = (usage: PricedUsage) => Cost

type Names = { provider: string; model: string; tier: string; region: string }

/** Raise this when the same prices would give another cost, so that stores are repriced. */
const RULES = 3
const LAST_DAY = 100_000
const STANDARD_TIERS = new Set(['', 'default', 'auto', 'standard'])

/** Changes whenever any cost could. */
export const fingerprintOfPrices = ({ config, plugins }: Context): string =>
  JSON.stringify([RULES, plugins.providers.map(({ prices }) => prices?.version), config.prices])

export function createPricer(context: Context): Pricer {
  // The cache cannot hold null, so each answer is wrapped.
  const tariffs = new LRUCache<string, { tariff: Tariff | null }>({ max: 10_000 })
  const costOn = (day: number, names: Names, usage: PricedUsage) => {
    const key = `${day}\n${names.provider}\n${names.tier}\n${names.region}\n${names.model}`
    const found = getOrCompute(tariffs, key, () => ({ tariff: findTariff(context, names, new Date(day * DAY_MS)) }))
    return found.tariff && costOf(usage, found.tariff)
  }
  return (usage) => {
    const { provider, model, serviceTier, region, at } = usage
    if (!model) return null
    const cost = (day: number) =>
      costOn(day, { provider: provider ?? '', model, tier: serviceTier ?? '', region: region ?? '' }, usage)
    if (at !== null && at >= 0 && at < LAST_DAY * DAY_MS) return cost(Math.floor(at / DAY_MS))
    // Without a date, only a price that never changed is known.
    return cost(0) === cost(LAST_DAY) ? cost(0) : null
  }
}

/** A response's cost, and the shares of it that are for cache reads and writes, and for output. */
export function costsOf(price: Pricer, usage: PricedUsage): [total: Cost, cache: Cost, output: Cost] {
  const total = price(usage)
  if (total === null) return [null, null, null]
  const { input, cached, cacheWrite, cacheWrite1h } = usage.tokens
  const costOfPart = (part: Partial<TokenCounts>) =>
    price({ wholeInput: input ?? 0, ...usage, webSearches: 0, tokens: { ...usage.tokens, ...part } })
  const inCache = Math.min(input ?? 0, (cached ?? 0) + (cacheWrite ?? cacheWrite1h ?? 0))
  return [total, costOfPart({ input: inCache, output: 0 }), costOfPart({ input: 0 })]
}

const normal = (name: string) => name.trim().toLowerCase()

const entry = <T>(table: Record<string, T> | undefined, name: string) =>
  Object.entries(table ?? {}).find(([key]) => normal(key) === normal(name))?.[1]

/** A model in the config is priced by the config alone. */
function findTariff({ config, plugins }: Context, names: Names, when: Date): Tariff | null {
  const { provider, model, tier: statedTier } = names
  const tier = STANDARD_TIERS.has(normal(statedTier)) ? null : normal(statedTier)
  const own = entry(config.prices, model)
  if (!own) {
    // A relay can serve one vendor's model through another's API, so the other lists are tried too.
    const lists = plugins.providers.toSorted((a, b) => Number(b.name === provider) - Number(a.name === provider))
    return (
      lists
        .map(({ prices }) => prices?.tariff(normal(model), tier, when, normal(names.region) || null))
        .find(Boolean) ?? null
    )
  }
  const rates = tier ? entry(own.tiers, tier) : own
  if (!rates) return null
  return (input) => {
    const chosen = rates.long_context && input > rates.long_context.above ? rates.long_context : rates
    return { ...chosen, cacheWrite: chosen.cache_write, cacheWrite1h: chosen.cache_write_1h, webSearch: own.web_search }
  }
}

function costOf({ tokens, wholeInput, webSearches }: PricedUsage, tariff: Tariff): number | null {
  const { input, cached, cacheWrite, cacheWrite1h, output } = tokens
  if (input === null || output === null) return null
  const rates = tariff(wholeInput ?? input)
  const hits = Math.min(cached ?? 0, input)
  const writes = Math.min(cacheWrite ?? cacheWrite1h ?? 0, input - hits)
  const hourWrites = Math.min(cacheWrite1h ?? 0, writes)
  const writeRate = rates.cacheWrite ?? rates.input
  const micro =
    (input - hits - writes) * rates.input +
    hits * (rates.cached ?? rates.input) +
    (writes - hourWrites) * writeRate +
    hourWrites * (rates.cacheWrite1h ?? writeRate) +
    output * rates.output +
    (webSearches ?? 0) * (rates.webSearch ?? 0) * 1000
  const nano = Math.round(micro * 1000)
  return Number.isSafeInteger(nano) && nano >= 0 ? nano : null
}
