import path from 'node:path'
import { type Command, Option } from 'commander'
import { collect, HypError, isFolder, isUuid, shell } from '../../base/index.ts'
import type { Host } from '../../plugin.ts'
import { typedFolder } from '../../policy/paths.ts'
import { MARKER } from '../../policy/rules.ts'
import { readRepositoriesIn, restrictSession, sessionsIn, sessionsOfRemote } from '../../privacy/controls.ts'
import { applyNewRules } from '../../privacy/enforce.ts'
import { explainFolder } from '../../privacy/explain.ts'
import { addPrivateRule, ruleFolderFor, writeMarker } from '../../privacy/rule-files.ts'
import { findSession } from '../../query/ids.ts'
import type { RestrictedClass } from '../../records/index.ts'
import { Store } from '../../store/store.ts'
import { say } from '../output/terminal.ts'
import { sayCoverage } from './coverage.ts'
import { assertOneKind, typedPattern } from './options.ts'

interface Options {
  localOnly?: boolean
  usageOnly?: boolean
  private?: boolean
  exact?: boolean
  session?: string[]
  remote?: string[]
}

export default function (command: Command, host: Host): void {
  command
    .argument('[path]', 'a folder (default: this one); the rule goes on the root of its repository')
    .option('--local-only', 'keep recording, but never export, sync or show to a model')
    .addOption(new Option('--usage-only', 'keep tokens, cost and the repository, but no text').conflicts('localOnly'))
    .option('--private', 'keep the rule in HYP_HOME, and leave the folder alone')
    .option('--exact', 'put the rule on this very folder, also inside a repository')
    .option('--session <id>', 'a session instead of a folder', collect)
    .option('--remote <pattern>', "every clone whose remote matches, such as 'github.com/acme/*'", collect)
    .action(async (given: string | undefined, options: Options) => {
      const { session, remote } = options
      assertOneKind([given, session, remote])
      const restriction = options.localOnly ? 'local-only' : options.usageOnly ? 'usage-only' : 'ignore'
      if (remote) await ignoreRemotes(host, remote, restriction)
      else if (session) for (const id of session) await ignoreSession(host, id, restriction)
      else await ignoreFolder(host, given ?? '.', restriction, options)
    })
}

const stateOf = (restriction: RestrictedClass) => (restriction === 'ignore' ? 'ignored' : restriction)

async function ignoreFolder(host: Host, given: string, restriction: RestrictedClass, options: Options): Promise<void> {
  const named = typedFolder(given)
  if (!options.private && !isFolder(named)) {
    throw new HypError(`${named} is no folder. For one that does not exist here, use --private.`, 2)
  }
  const folder = options.exact ? named : ruleFolderFor(named)
  const isNewMarker = !options.private && writeMarker(folder, restriction)
  const kind = options.private ? 'private' : 'remembered'
  const isNewRule = addPrivateRule(host.home, { on: folder, class: restriction, kind })
  const isNew = options.private ? isNewRule : isNewMarker
  const where = options.private ? 'a private rule' : path.join(folder, MARKER)
  say(`${folder} is ${isNew ? 'now' : 'already'} ${stateOf(restriction)}, by ${where}.`)
  if (isNew && folder !== named && given !== '.')
    say(`That is its whole repository. For ${named} alone, run 'hyp unignore' on it, and then add --exact.`)
  const { class: now, reasons } = explainFolder(host.home, folder)
  const stricter = now !== restriction && reasons.find((reason) => reason.class === now)
  if (stricter && now !== 'full') say(`It is still ${now === 'ignore' ? 'ignored' : now}, by ${stricter.rule}.`)
  await Store.use(host, (store) => {
    applyNewRules(store, readRepositoriesIn(host.home, folder))
    const sessions = sessionsIn(store, folder, { withTools: true })
    const hasToolVisits = sessions.length > sessionsIn(store, folder).length
    const purgeFlag = hasToolVisits ? '--ignored' : `--folder ${shell.word(folder)}`
    sayCoverage(store.purger.rowsOf(sessions), restriction, purgeFlag)
  })
}

function ignoreRemotes(host: Host, typed: string[], restriction: RestrictedClass): Promise<void> {
  const patterns = typed.map(typedPattern)
  // `acme/shop` would be read as the host `acme`, and the rule would protect nothing.
  const hostless = typed.find((each) => /^[^.:*/]+(\/|$)/.test(each.trim()))
  if (hostless) {
    const advice = `Start with one, as in 'github.com/acme/shop', or with '*/' for any. A host with no dot ends in a colon.`
    throw new HypError(`'${hostless}' names no host. ${advice}`, 2)
  }
  for (const [index, on] of patterns.entries()) {
    const isNew = addPrivateRule(host.home, { on, class: restriction, kind: 'remote' })
    say(`Every clone of ${typed[index]} is ${isNew ? 'now' : 'already'} ${stateOf(restriction)}.`)
  }
  return Store.use(host, (store) => {
    applyNewRules(store)
    const sessions = patterns.flatMap((pattern) => sessionsOfRemote(store, pattern))
    sayCoverage(store.purger.rowsOf(sessions), restriction)
  })
}

function ignoreSession(host: Host, given: string, restriction: RestrictedClass): Promise<void> {
  return Store.use(host, (store) => {
    const sessionId = findSession(store.db, given)?.sessionId ?? (isUuid(given) ? given.toLowerCase() : null)
    if (!sessionId)
      throw new HypError(`no session matches '${given}'. For one that is not stored yet, give its whole id.`)
    const { session, isNew } = restrictSession(store, sessionId, restriction)
    say(`Session ${sessionId} is ${isNew ? 'now' : 'already'} ${stateOf(restriction)}, with its subagents and forks.`)
    sayCoverage(store.purger.rowsOf([session]), restriction, `--session ${shell.word(sessionId)}`)
  })
}
