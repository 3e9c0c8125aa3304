import { attach, describeSetting, detach, isAttachedByUser, ownUrl, routeIfAny } from '../../attach/routes.ts'
import { confirm, HypError } from '../../base/index.ts'
import type { Status } from '../../gateway/status.ts'
import { publicUrl } from '../../gateway/target.ts'
import type { Command, Host } from '../../plugin.ts'
import { isEmpty } from '../../query/contents.ts'
import { type NamedClient, unlessOfPlugin } from '../../records/index.ts'
import { install } from '../../service/lifecycle.ts'
import { assertStartable, daemonStatus } from '../../service/process.ts'
import { NO_SERVICE, usableManager } from '../../service/service.ts'
import { StoreReader } from '../../store/reader.ts'
import backfillCommand from '../capture/backfill.ts'
import { describeFiles, findHistory, type History } from '../capture/found-history.ts'
import { runCommand } from '../capture/run-command.ts'
import { say, warn } from '../output/terminal.ts'
import usageCommand from '../reports/usage.ts'
import { checkBeforeAttach } from './clients.ts'

interface Options {
  yes?: boolean
  watchOnly?: boolean
  dryRun?: boolean
}

export default function setup(command: Command, host: Host): void {
  command
    .option('-y, --yes', 'ask nothing')
    .option('--watch-only', "leave the client's route alone, and read only its own files")
    .option('--dry-run', 'show the plan, and change nothing')
    .action((options: Options) => setUp(host, options))
}

async function setUp(host: Host, { yes, watchOnly, dryRun }: Options): Promise<void> {
  const known = await host.plugins.clients()
  const installed = known.filter(({ client }) => client.isInstalled())
  if (!installed.length) {
    const titles = known.map(({ client }) => client.title).join(' or ')
    throw new HypError(
      `${titles} was not found. Install it, or set ${host.plugins.variables.paths.join(' or ')} to its folder.`,
    )
  }
  const imports = await findHistory(host, installed)
  const running = await daemonStatus(host.home)
  const plans: ClientPlan[] = []
  for (const named of installed) {
    try {
      plans.push(watchOnly ? { named, attaches: false, reasons: [], warnings: [] } : planFor(host, named, running))
    } catch (error) {
      unlessOfPlugin(error)
    }
  }
  if (!running) await assertStartable(host.home)
  showPlan(host, plans, imports, running?.port)
  const warnings = plans.flatMap((plan) => plan.warnings)
  for (const warning of warnings) warn(warning)
  if (dryRun) return say('This was a dry run: nothing was changed.')
  if (!yes && !(await confirm('Go ahead?'))) throw new HypError('nothing was changed.')
  const routes = yes || !warnings.length || (await confirm('Attach despite the warning? No means watch only.'))
  const toAttach = plans.filter(({ attaches }) => routes && attaches)

  // The import comes first, or the daemon's watcher would import some of the rows and the counts shown would be low.
  for (const name of new Set(imports.map(({ source }) => source)))
    await runCommand(backfillCommand, host, name).catch(unlessOfPlugin)
  for (const plan of plans) if (!toAttach.includes(plan)) for (const line of await detach(host, plan.named)) say(line)
  const daemon = await install(host, say)
  for (const { named } of toAttach) say(attach(host, named, daemon.port))
  if (!StoreReader.read(host.home, ({ db }) => isEmpty(db))) {
    say('')
    await runCommand(usageCommand, host)
  }
  say("\nhyp is set up. Try 'hyp sessions' or 'hyp ui'; 'hyp uninstall' undoes all this.")
}

interface ClientPlan {
  named: NamedClient
  attaches: boolean
  /** Why it is only watched, unless the user asked for that. */
  reasons: string[]
  warnings: string[]
}

const NO_RESTART = `${NO_SERVICE}, so nothing would restart a dead daemon, and an attached client would wait for it.`

/** Set-up never risks a client's calls by its own choice, and never undoes the user's choice to do so. */
function planFor(host: Host, named: NamedClient, daemon: Status | null): ClientPlan {
  const { client } = named
  const route = client.isWatchedByDefault ? routeIfAny(client) : client.route()
  const isUsersChoice = route && isAttachedByUser(host, named, daemon?.port ?? host.config.gateway.port, route)
  if (client.isWatchedByDefault && !isUsersChoice) return { named, attaches: false, reasons: [], warnings: [] }
  const { harms, warnings } = checkBeforeAttach(host, named, daemon)
  if (isUsersChoice) return { named, attaches: true, reasons: [], warnings: [...harms, ...warnings] }
  const reasons = usableManager(host.home) ? harms : [...harms, NO_RESTART]
  return { named, attaches: !reasons.length, reasons, warnings: reasons.length ? [] : warnings }
}

function showPlan(host: Host, plans: ClientPlan[], imports: History[], port = host.config.gateway.port): void {
  const manager = usableManager(host.home)
  const steps = [
    ...imports.map((history) => `import ${describeFiles(history)} from ${history.root}`),
    manager ? `install the ${manager.name} service ${manager.file}` : 'start the daemon as a detached process',
    ...plans.map(({ named: { client, provider }, attaches }) => {
      if (!attaches) return `only watch ${client.title}'s own files, and leave its calls to go direct`
      const route = client.route()
      const own = ownUrl(host, provider, route, port)
      return `point ${describeSetting(route)} at the gateway${own ? `, which forwards to ${publicUrl(own)}` : ''}`
    }),
  ]
  say(`hyp will:\n${steps.map((step) => `  - ${step}`).join('\n')}`)
  for (const notice of new Set(imports.flatMap((each) => each.notice ?? []))) say(notice)
  for (const { named, reasons } of plans.filter((plan) => plan.reasons.length)) {
    say(`Set-up does not attach ${named.client.title}:\n${reasons.map((reason) => `  - ${reason}`).join('\n')}`)
    say(`To attach it all the same, run 'hyp attach ${named.name}' afterwards.`)
  }
  say(`The history stays on this machine, in ${host.home}. To keep a folder out of it, first run 'hyp ignore FOLDER'.`)
}
