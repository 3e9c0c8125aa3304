import type { Command } from 'commander'
import { collect, HypError, plural } from '../../base/index.ts'
import type { Host } from '../../plugin.ts'
import { typedFolder } from '../../policy/paths.ts'
import { type Lifted, liftRulesOn, liftSession } from '../../privacy/controls.ts'
import { type Explanation, explainFolder, explainSession } from '../../privacy/explain.ts'
import { markableFolders, removeRules } from '../../privacy/rule-files.ts'
import { findSession } from '../../query/ids.ts'
import { Store } from '../../store/store.ts'
import { say } from '../output/terminal.ts'
import { assertOneKind, typedPattern } from './options.ts'

export default function (command: Command, host: Host): void {
  command
    .argument('[path]', 'a folder (default: this one), which may have been deleted')
    .option('--session <id>', 'a session instead of a folder', collect)
    .option('--remote <pattern>', "a pattern that was given to 'hyp ignore --remote'", collect)
    .action((given: string | undefined, { session, remote }: { session?: string[]; remote?: string[] }) => {
      assertOneKind([given, session, remote])
      return Store.use(host, (store) => {
        for (const id of session ?? []) unignoreSession(store, id)
        for (const pattern of remote ?? []) unignoreRemote(store, pattern)
        if (!session && !remote) unignoreFolder(store, typedFolder(given ?? '.'))
      })
    })
}

function unignoreRemote(store: Store, typed: string): void {
  const { home } = store.context
  const pattern = typedPattern(typed)
  const removed = removeRules(home, [pattern])
  for (const rule of removed) say(`Removed ${rule}.`)
  if (!removed.length) say(`${typed} has no rule of its own.`)
  report(liftRulesOn(store, [pattern]), explainFolder(home, pattern))
}

function unignoreFolder(store: Store, folder: string): void {
  const { home } = store.context
  const folders = markableFolders(folder)
  const removed = removeRules(home, folders)
  for (const rule of removed) say(`Removed ${rule}.`)
  if (!removed.length) say(`${folder} has no rule of its own.`)
  report(liftRulesOn(store, folders), explainFolder(home, folder))
}

function unignoreSession(store: Store, given: string): void {
  const session = findSession(store.db, given)
  if (!session) throw new HypError(`no session matches '${given}', so none is ignored under that id.`)
  const lifted = liftSession(store, session.id)
  if (!lifted.freed && !lifted.purged) say(`Session ${session.sessionId} has no rule to lift.`)
  report(lifted, explainSession(store.context, store, session.id, []))
}

function report({ freed, purged }: Lifted, { class: now, reasons }: Explanation): void {
  if (freed)
    say(
      `Lifted the rule from ${plural(freed, 'session')}. The next backfill or the daemon imports what their files hold.`,
    )
  if (now === 'purged') say('It was purged, and stays so.')
  else if (purged) say(`A purge still holds for ${plural(purged, 'session')}: what it took is not recorded again.`)
  for (const reason of reasons.filter((each) => each.class)) say(`It is still ${reason.class}, by ${reason.rule}.`)
}
