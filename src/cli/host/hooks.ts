// Wraps each hook once, so that a plugin's fault is counted and named, leaks nothing, and stops no other plugin.
import path from 'node:path'
import { asText, builtFile, codeOf, HypError, manualPage, memoize } from '../../base/index.ts'
import { configFile } from '../../config/home.ts'
import { isHttpUrl } from '../../gateway/target.ts'
import type { Host, Plugin } from '../../plugin.ts'
import type {
  Batch,
  CapturedResponse,
  Client,
  Dialect,
  NamedProvider,
  Plugins,
  Projection,
  Provider,
  Route,
  Source,
  Variables,
} from '../../records/index.ts'
import { PluginError, PROCEED, UNKNOWN_DIALECT } from '../../records/index.ts'
import { BUILT_IN } from './built-in.ts'

const SET_UP_MS = 10_000

/** Calls wait while capture starts, so a user's plugin cannot take for ever. */
export function inTime<Result>(work: Result | Promise<Result>): Promise<Result> {
  let timer: NodeJS.Timeout
  const late = new Promise<never>((_, reject) => {
    const error = Object.assign(new Error(`it was not ready after ${SET_UP_MS / 1000} s`), { code: 'ETIMEDOUT' })
    timer = setTimeout(reject, SET_UP_MS, error)
  })
  return Promise.race([work, late]).finally(() => clearTimeout(timer))
}

/** Counts and logs the faults of one plugin, and stands between its functions and the core. */
function guardOf(host: Host, plugin: string) {
  /** Returns what may be shown of the error, whose own message could quote recorded text. */
  const report = (error: unknown) => {
    host.count('plugin_errors')
    host.log('plugin_failed', { plugin, error: codeOf(error) })
    return new PluginError(`the plugin '${plugin}' failed (${codeOf(error)}). Mend it, or take it out of config.toml.`)
  }
  const handled =
    <Given extends unknown[], Result>(work: (...given: Given) => Result, onFault: (error: unknown) => Result) =>
    (...given: Given) => {
      try {
        return work(...given)
      } catch (error) {
        return onFault(error)
      }
    }
  const fail = (error: unknown): never => {
    throw error instanceof HypError ? error : report(error)
  }
  return {
    report,
    fail,
    /** The function that this returns gives `fallback` if `work` fails or gives nothing. */
    safe: <Given extends unknown[], Result>(work: (...given: Given) => Result | undefined, fallback: Result) =>
      handled(
        (...given: Given) => work(...given) ?? fallback,
        (error) => report(error) && fallback,
      ),
    /** The function that this returns fails only with a `HypError`. */
    named: <Given extends unknown[], Result>(work: (...given: Given) => Result) => handled(work, fail),
  }
}

type Guard = ReturnType<typeof guardOf>

/** `allLoaded` is false if a plugin of the config is missing from `plugins`. */
export function wrapHooks(host: Host, plugins: Plugin[], allLoaded: boolean): Plugins {
  const guarded = plugins.map((plugin) => ({ plugin, name: plugin.name, guard: guardOf(host, plugin.name) }))

  /** Runs one hook of every plugin. A plugin whose hook fails is left out. */
  async function setUp<Hook>(create: (plugin: Plugin) => Hook | Promise<Hook>) {
    const ready: { name: string; hook: NonNullable<Hook>; guard: Guard }[] = []
    const failures: unknown[] = []
    for (const { plugin, name, guard } of guarded) {
      try {
        const hook = await (BUILT_IN.includes(plugin) ? create(plugin) : inTime(create(plugin)))
        if (hook) ready.push({ name, hook, guard })
      } catch (error) {
        failures.push(error)
        guard.report(error)
      }
    }
    return { ready, failures }
  }

  const providers = guarded.flatMap(({ plugin, name, guard }) =>
    guard.safe(() => plugin.provider && [wrapProvider(name, plugin.provider(host), guard)], [])(),
  )
  const defaultProvider = providers.at(-1) as NamedProvider
  const variables = (kind: keyof Variables) => plugins.flatMap((plugin) => plugin.variables?.[kind] ?? [])
  const networkFiles = guarded.map(({ plugin, guard }) => guard.safe(() => plugin.networkFile?.(), undefined))
  /** Resolves to the error of each plugin that failed. */
  const runAll = (run: (plugin: Plugin) => unknown) =>
    Promise.all(guarded.map(({ plugin, guard }) => (async () => void (await run(plugin)))().catch(guard.report)))

  return {
    providers,
    defaultProvider,
    hasBrokenProvider: providers.length < plugins.filter((plugin) => plugin.provider).length,
    defaultClient: BUILT_IN[0].name,
    clientNameOf: (name) => asText(plugins.find((plugin) => plugin.name === name.toLowerCase())?.clientName) ?? name,
    clientsWithUniqueUsage: plugins.filter((each) => each.hasUniqueUsage).map((each) => each.clientName ?? each.name),
    checkConfig() {
      const checks = guarded.map(async ({ plugin, name, guard }) => {
        // A user's plugin may read a table that it does not check, but a built-in one checks all that it reads.
        if (!plugin.checkConfig && BUILT_IN.includes(plugin) && name in host.config.sections) {
          return {
            name,
            fault: `${configFile(host.home)}: unknown key '${name}'. See ${manualPage('setup.md', 'Configuration')}.`,
          }
        }
        try {
          return { name, settings: await inTime(plugin.checkConfig?.(host)) }
        } catch (error) {
          return { name, fault: (error instanceof HypError ? error : guard.report(error)).message }
        }
      })
      return Promise.all(checks)
    },
    variables: { paths: variables('paths'), certificates: variables('certificates') },
    networkFileOf: (provider) => networkFiles.map((read) => read()).find((file) => file?.provider === provider),
    examples: (origin) =>
      guarded.flatMap(({ plugin, guard }) => guard.safe(() => plugin.example?.(origin), '')() || []),
    workerFile: builtFile('src/cli/worker.js'),
    reportFault: (plugin, error) => guardOf(host, plugin).report(error),
    async projector() {
      const { ready, failures } = await setUp((plugin) => plugin.projector?.(host))
      return (request, context) => {
        let hasBrokenProjector = !allLoaded || failures.length > 0
        for (const { name, hook, guard } of ready) {
          try {
            const projection = hook(request, context)
            if (projection) return { ...wrapProjection(projection, guard), plugin: name, hasBrokenProjector }
          } catch (error) {
            guard.report(error)
            hasBrokenProjector = true
          }
        }
        return undefined
      }
    },
    async router() {
      const { ready, failures } = await setUp((plugin) => plugin.router?.(host))
      const refusal = failures.find((error) => error instanceof HypError)
      if (refusal) throw refusal
      if (!ready.length) return undefined
      return (request, sender) => {
        for (const { hook, guard } of ready) {
          const route = guard.safe(hook, undefined)(request, sender)
          if (route) return wrapRoute(route, guard)
        }
        return undefined
      }
    },
    sources: memoize(async () => {
      const { ready } = await setUp((plugin) => plugin.source?.(host))
      return ready.flatMap(({ name, hook, guard }) =>
        guard.safe(() => [{ name, source: wrapSource(hook, guard) }], [])(),
      )
    }),
    clients: memoize(async () => {
      const { ready } = await setUp((plugin) => plugin.client?.(host))
      return ready.map(({ name, hook, guard }) => {
        const provider = providers.find((each) => each.name === (hook.provider ?? defaultProvider.name))
        return { name, provider: provider ?? defaultProvider, client: wrapClient(hook, guard, Boolean(provider)) }
      })
    }),
    isSentBy(client, url, headers) {
      const isOwn = (plugin: Plugin) => Boolean(plugin.isOwnRequest?.(url, headers))
      const named = guarded.find(({ name, plugin }) => name === client && plugin.isOwnRequest)
      if (named) return named.guard.named(isOwn)(named.plugin)
      return !guarded.some(({ plugin, guard }) => guard.safe(isOwn, false)(plugin))
    },
    async openLake(address) {
      for (const { plugin, guard } of guarded) {
        const lake = await (async () => plugin.lake?.(host, address))().catch(guard.fail)
        if (lake) return { ...lake, read: (key) => lake.read(key).catch(guard.fail) }
      }
      return undefined
    },
    runTasks: async (stop) => void (await runAll((plugin) => plugin.task?.(host, stop))),
    async afterPurge() {
      const failure = (await runAll((plugin) => plugin.afterPurge?.(host))).find(Boolean)
      if (failure) throw failure
    },
  }
}

/** A request whose router fails goes on unchanged. */
const wrapRoute = (route: Route, { safe }: Guard): Route => ({
  first: safe(() => route.first(), PROCEED),
  after: safe((setback) => route.after(setback), PROCEED),
  accepted: safe(() => route.accepted(), undefined),
  finish: (response) => safe(() => route.finish(response), response)(),
})

/** An exchange whose projector fails at the end keeps its own row, without any text. */
function wrapProjection(projection: Projection, { report }: Guard): Projection {
  const { identity, evidence, isCatchAll } = projection
  const finish = (response: CapturedResponse) => {
    try {
      const projected = projection.finish(response)
      return projected && { ...projected, records: [...projected.records] }
    } catch (error) {
      return report(error) && { records: [] }
    }
  }
  return { identity: { ...identity }, evidence: [...evidence], isCatchAll, finish }
}

/** A request whose provider fails is still relayed, as one of an API that hyp knows nothing about. */
function wrapProvider(name: string, provider: Provider, { safe }: Guard): NamedProvider {
  const wrapDialect = (dialect: Dialect, { socket } = dialect): Dialect => ({
    hasLastEvent: dialect.hasLastEvent,
    meaningOf: safe((data) => dialect.meaningOf(data), {}),
    errorEvents: dialect.errorEvents && safe((...given) => dialect.errorEvents?.(...given), ''),
    socket: socket && {
      isRequest: safe((message) => socket.isRequest(message), null),
      streamOf: safe((message) => socket.streamOf(message), null),
      errorFrame: safe((error) => socket.errorFrame(error), '{}'),
    },
  })
  const { prefixes, upstreams, prices, cookies } = provider
  if (!prefixes[0].startsWith('/') || !Object.values(upstreams).every(isHttpUrl)) throw new TypeError('no route')
  return {
    ...provider,
    name,
    recognises: safe((headers) => provider.recognises?.(headers), false),
    upstreamFor: safe((...given) => provider.upstreamFor?.(...given), ''),
    cookies: cookies && { names: cookies.names, jarOf: safe((headers) => cookies.jarOf(headers), undefined) },
    dialectOf: safe((path) => provider.dialectOf && wrapDialect(provider.dialectOf(path)), UNKNOWN_DIALECT),
    isOverloaded: safe((...given) => provider.isOverloaded?.(...given), false),
    errorBody: (error) => safe(() => provider.errorBody(error), { error })(),
    readError: safe((...given) => provider.readError?.(...given), { code: null, message: null }),
    prices: prices && { version: prices.version, tariff: safe((...given) => prices.tariff(...given), null) },
  }
}

/** A source that fails finds no files, and a failure in reading ends only its own import. */
function wrapSource(source: Source, { safe, report }: Guard): Source {
  const fail = (error: unknown) => {
    throw report(error)
  }
  function* batchesOf(batches: Iterable<Batch>): Generator<Batch> {
    try {
      for (const batch of batches) yield { ...batch, records: [...batch.records], problems: [...batch.problems] }
    } catch (error) {
      fail(error)
    }
  }
  const foldersOf = async (root: string, threadId: string) => [...((await source.foldersOf?.(root, threadId)) ?? [])]
  return {
    version: source.version,
    defaultRoot: path.resolve(source.defaultRoot),
    isReadUnasked: source.isReadUnasked,
    notice: source.notice,
    pathsNameFolders: source.pathsNameFolders,
    locations: safe((root) => [...source.locations(root)], []),
    isHistoryFile: safe((file) => source.isHistoryFile(file), false),
    otherFiles: safe((root) => [...(source.otherFiles?.(root) ?? [])], []),
    foldersOf: (root, threadId) => foldersOf(root, threadId).catch((error) => report(error) && []),
    read: (...given) => (async () => batchesOf(await source.read(...given)))().catch(fail),
  }
}

/** A client that fails counts as not installed, and a change to its settings fails with an error that names it. */
const wrapClient = (client: Client, { safe, named }: Guard, hasProvider: boolean): Client => ({
  title: client.title,
  isWatchedByDefault: client.isWatchedByDefault,
  isInstalled: safe(() => client.isInstalled(), false),
  isStartedBy: safe((command) => client.isStartedBy(command), false),
  resumeCommand: safe((...given) => client.resumeCommand?.(...given), null),
  route: named((args) => {
    // Without its provider a client has no address to be attached to, but it can still be detached.
    if (!hasProvider) throw Object.assign(new Error(), { code: 'NO_PROVIDER' })
    return client.route(args)
  }),
  read: named((setting) => client.read(setting)),
  edited: named((...given) => client.edited(...given)),
  warnings: named((ownUrl) => client.warnings(ownUrl)),
  harms: named((ownUrl) => client.harms?.(ownUrl) ?? []),
  missingHistory: named(() => client.missingHistory?.() ?? null),
  overridden: named((...given) => client.overridden(...given)),
})
