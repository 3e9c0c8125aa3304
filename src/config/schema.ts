// The shape of config.toml.
import { parse } from 'smol-toml'
import { en } from 'zod/locales'
import * as z from 'zod/mini'
import { isObject, type JsonObject } from '../base/index.ts'
import { defaultConfig } from './defaults.ts'
import { describeIssues } from './issues.ts'

const amount = z.number().check(z.gte(0))
const text = z.string().check(z.minLength(1))
const word = <const Words extends [string, ...string[]]>(...words: Words) =>
  z.pipe(z.string().check(z.trim(), z.toLowerCase()), z.enum(words))

const httpUrl = z.url({ protocol: /^https?$/ })

const budgets = z.strictObject({
  connect: amount,
  acknowledge: amount,
  thinking: amount,
  writing: amount,
  unary: amount,
  total: amount,
  drain: amount,
})

const gateway = z.strictObject({
  port: z.int().check(z.gte(0), z.lte(65535)),
  upstream: z.optional(httpUrl),
  /** By the name of a provider's plugin. */
  upstreams: z.record(z.string(), httpUrl),
  websocket: z.boolean(),
  ca_file: z.optional(text),
  single_send: z.boolean(),
  max_in_flight: z.int().check(z.gte(0)),
  capture_megabytes: z.number().check(z.gt(0), z.lte(500)),
  budgets,
})

/** US dollars per million tokens. */
const rates = {
  input: amount,
  cached: z.optional(amount),
  cache_write: z.optional(amount),
  cache_write_1h: z.optional(amount),
  output: amount,
}
const tariff = { ...rates, long_context: z.optional(z.strictObject({ above: amount, ...rates })) }

const prices = z.record(
  text,
  z.strictObject({
    ...tariff,
    web_search: z.optional(amount),
    tiers: z.optional(z.record(text, z.strictObject(tariff))),
  }),
)

const privacy = z.strictObject({
  unknown_cwd: word('withhold', 'record'),
  redact: z.boolean(),
  redact_patterns: z.record(z.string().check(z.regex(/^[\w-]+$/)), text),
  retention_days: amount,
  raw_days: amount,
  raw_megabytes: amount,
})

const root = z.strictObject({
  path: text,
  host: z.optional(text),
  usage_policy: z.optional(word('full', 'local-only')),
})

const schema = z.strictObject({
  host: z.optional(text),
  plugins: z.array(text),
  sources: z.record(z.string(), z.array(root)),
  gateway,
  privacy,
  prices,
})

/** `sections` holds the tables that the core does not know, which belong to plugins. */
export type Config = z.output<typeof schema> & { sections: Record<string, unknown> }

/** Throws an error whose one-line message names the key or the line at fault. */
export function parseConfig(toml: string): Config {
  const { sections: _, ...defaults } = defaultConfig()
  const entries = Object.entries(withDefaults(parseToml(toml), defaults) as JsonObject)
  const isCore = ([key]: [string, unknown]) => Object.hasOwn(schema.shape, key)
  const result = schema.safeParse(Object.fromEntries(entries.filter(isCore)), { error: en().localeError })
  if (result.success) return { ...result.data, sections: Object.fromEntries(entries.filter((entry) => !isCore(entry))) }
  throw new Error(describeIssues(result.error))
}

/** What is no table where one is due stays as it is, for the schema to refuse. */
function withDefaults(stated: unknown, defaults: unknown): unknown {
  if (!isObject(stated) || stated instanceof Date || !isObject(defaults)) return stated ?? defaults
  const filled = Object.entries(defaults).map(([key, value]) => [key, withDefaults(stated[key], value)])
  return { ...stated, ...Object.fromEntries(filled) }
}

function parseToml(toml: string): Record<string, unknown> {
  try {
    return parse(toml)
  } catch (error) {
    const { message, line } = error as Error & { line: number }
    throw new Error(`line ${line}: ${message.split('\n')[0]}`)
  }
}
