import { readAttachment } from '../../attach/attachment.ts'
import { ownUrl } from '../../attach/routes.ts'
import {
  fileThatSwallowsLoopback,
  gatewayPort,
  gatewayUrl,
  portOfRun,
  sparingLoopback,
  variablesOfClient,
} from '../../attach/urls.ts'
import { runToEnd } from '../../base/child-process.ts'
import { codeOf, HypError, isFolder, orNull, VERSION } from '../../base/index.ts'
import { UnsavedCounts } from '../../capture/unsaved-counts.ts'
import { logToFile } from '../../daemon/log.ts'
import { startGateway } from '../../daemon/serve.ts'
import { loadDaemonVariables } from '../../daemon/variables.ts'
import type { Command, Host } from '../../plugin.ts'
import type { NamedClient, NamedProvider } from '../../records/index.ts'
import { daemonStatus } from '../../service/process.ts'
import { Store } from '../../store/store.ts'
import { warn } from '../output/terminal.ts'

/** Copied before daemon.env is loaded, because the command must not see the keys in that file. */
const COMMAND_VARIABLES = { ...process.env, ...sparingLoopback() }

/** A command line, and how to point it at a gateway. */
interface Target {
  /** For each provider that it calls: its base URL now, and the one that it would have without hyp. Null is the default. */
  routes: { provider: NamedProvider; url: string | null; own: string | null }[]
  /** Its URL names its folder, which a daemon of another version may not understand. */
  needsSameVersion?: boolean
  runVia(port: number): Promise<number>
}

export default function run(command: Command, host: Host): void {
  const variables = host.plugins.providers.flatMap(({ baseUrlVariable }) => baseUrlVariable ?? [])
  command
    .argument('<command...>', `a client, or a program that reads ${variables.join(' or ')}`)
    .usage(`-- ${host.plugins.defaultClient} [arguments...]`)
    .passThroughOptions()
    .action(async (words: string[]) => {
      const daemon = await daemonStatus(host.home)
      const target = await findTarget(host, words, daemon?.port ?? host.config.gateway.port)
      const attached = daemon ? readAttachment(host).upstreams : {}
      const suits = target.routes.every(
        ({ provider, url, own }) => gatewayPort(provider, url) === daemon?.port || (!own && !attached[provider.name]),
      )
      // A gateway of our own cannot stand in for it, since the daemon may have been given another upstream.
      if (daemon && suits && target.needsSameVersion && daemon.version !== VERSION)
        throw new HypError(
          `the daemon runs version ${daemon.version}, and ${VERSION} is installed. Run 'hyp daemon restart'.`,
        )
      process.exitCode = await (daemon && suits ? target.runVia(daemon.port) : runWithOwnGateway(host, target))
    })
}

async function findTarget(host: Host, words: string[], daemonPort: number): Promise<Target> {
  // Inside another `hyp run`, calls stay with its gateway. As the upstream of a second one, it would record them again.
  const outerPort = (provider: NamedProvider, url: string | null) => {
    const port = portOfRun(provider, url)
    return port === daemonPort ? null : port
  }
  const named = (await host.plugins.clients()).find(({ client }) => client.isStartedBy(words))
  if (named) {
    const { client, provider } = named
    const route = client.route(words.slice(1))
    const sparing = sparingOf(host, named)
    const outer = outerPort(provider, route.url)
    const runVia = (port: number) =>
      runWith(client.overridden(words, route, gatewayUrl(provider, outer ?? port)), sparing)
    return {
      routes: outer ? [] : [{ provider, url: route.url, own: ownUrl(host, provider, route, daemonPort) }],
      runVia,
    }
  }
  const all = host.plugins.providers.flatMap((provider) => {
    const variable = provider.baseUrlVariable
    const url = (variable && process.env[variable]) || null
    const own = gatewayPort(provider, url) === daemonPort ? null : url
    return variable ? [{ provider, variable, url, own, outer: outerPort(provider, url) }] : []
  })
  // A client states its folder itself. Any other program works where it was started.
  const folder = currentFolder()
  const variablesFor = (port: number) =>
    all.map(({ provider, variable, outer }) => [variable, gatewayUrl(provider, outer ?? port, folder)])
  const runVia = (port: number) => runWith(words, Object.fromEntries(variablesFor(port)))
  return { routes: all.filter(({ outer }) => !outer), needsSameVersion: true, runVia }
}

function currentFolder(): string {
  const folder = orNull(() => process.cwd())
  if (folder && isFolder(folder)) return folder
  throw new HypError(
    'this folder was deleted, or its name is not UTF-8, so its rules cannot be read. Run the command from another.',
  )
}

/** The variables that keep a client's calls to the gateway from its proxy. Its own file can overrule them. */
function sparingOf(host: Host, { client, provider }: NamedClient): Record<string, string> {
  const file = fileThatSwallowsLoopback(host, provider)
  if (file && host.plugins.networkFileOf(provider.name)?.variables.NO_PROXY !== undefined)
    throw new HypError(
      `${client.title}'s proxy would take its calls to the gateway. Add 127.0.0.1 to NO_PROXY in ${file}.`,
    )
  return sparingLoopback(variablesOfClient(host, provider))
}

async function runWithOwnGateway(host: Host, target: Target): Promise<number> {
  loadDaemonVariables(host)
  // Log lines on the terminal would be mixed into the command's output.
  logToFile(host)
  const upstreams = Object.fromEntries(
    target.routes.flatMap(({ provider, own }) => (own ? [[provider.name, own]] : [])),
  )
  const unsaved = new UnsavedCounts(host, { isDaemon: false })
  const gateway = await startGateway(host, { port: 0, upstreams, ignoreAttachment: true, unsaved })
  try {
    return await target.runVia(gateway.port)
  } finally {
    await gateway.stop()
    // The capture worker has stored the rows, and their partitions are still due.
    await Store.use(host, () => {}).catch((error) => warn(`the store refused (${codeOf(error)}). Run 'hyp doctor'.`))
    unsaved.keepPending()
  }
}

const runWith = (words: string[], env = {}) => runToEnd(words, { env: { ...COMMAND_VARIABLES, ...env } })
