// What `hyp` does with an empty store: it says what the clients have kept, and offers to import it.
import fs from 'node:fs'
import { ask, confirm } from '../../base/index.ts'
import type { Host } from '../../plugin.ts'
import { typedFolder } from '../../policy/paths.ts'
import { isEmpty } from '../../query/contents.ts'
import { unlessOfPlugin } from '../../records/index.ts'
import { StoreReader } from '../../store/reader.ts'
import { currentScreen, say } from '../output/terminal.ts'
import { wrap } from '../output/width.ts'
import ignoreCommand from '../privacy/ignore.ts'
import backfillCommand from './backfill.ts'
import { describeFiles, findHistory } from './found-history.ts'
import { runCommand } from './run-command.ts'

/** Resolves to whether there is a history now. It asks only on a terminal, and otherwise names the command to run. */
export async function offerFirstImport(host: Host, { mayAsk }: { mayAsk: boolean }): Promise<boolean> {
  const clients = await host.plugins.clients()
  const roots = await findHistory(host, clients)
  const found = roots.filter(({ files }) => files)
  const sources = [...new Set(found.map(({ source }) => source))]

  say('There is no history yet. hyp found:')
  for (const { name, source } of await host.plugins.sources()) {
    const title = clients.find((client) => client.name === name)?.client.title ?? name
    const own = found.filter((history) => history.source === name)
    for (const history of own) say(`  ${title}: ${describeFiles(history)} in ${history.root}`)
    if (!own.length) say(`  ${title}: nothing to import in ${source.defaultRoot}`)
  }
  say('')
  if (!found.length) {
    explain("Run 'hyp setup' to record from now on, or 'hyp backfill --from FOLDER' to import another folder.")
    return false
  }
  const command = `hyp backfill ${sources.join(' ')}`
  if (!(mayAsk && process.stdin.isTTY && process.stdout.isTTY)) {
    say(`To import it, run: ${command}`)
    return false
  }

  explain(
    `An import copies it to ${host.home}, and it stays on this machine. Nothing is installed, and no client is changed.`,
  )
  for (const notice of new Set(found.flatMap(({ notice }) => notice ?? []))) explain(notice)
  if (!(await agreesToImport(host))) {
    say(`Nothing was imported. To do it later, run: ${command}`)
    return false
  }
  await runCommand(backfillCommand, host, ...sources).catch(unlessOfPlugin)
  return !StoreReader.read(host.home, ({ db }) => isEmpty(db))
}

function explain(text: string): void {
  for (const line of wrap(text, currentScreen().width)) say(line)
}

async function agreesToImport(host: Host): Promise<boolean> {
  for (;;) {
    const answer = (await ask('Import it now? [Y/n, or k to keep folders out first]')).toLowerCase()
    if (['', 'y', 'yes'].includes(answer)) return true
    if (['n', 'no'].includes(answer)) return false
    if (['k', 'keep'].includes(answer)) await keepFoldersOut(host)
  }
}

/** The rules are private ones, so that nothing is written outside `HYP_HOME`. */
async function keepFoldersOut(host: Host): Promise<void> {
  for (;;) {
    const typed = await ask('Folder to keep out (Enter when done):')
    if (!typed) return
    // A terminal puts quotes around a folder that is dropped on it.
    const folder = typedFolder(typed.replace(/^(['"])(.+)\1$/, '$2'))
    // A typing slip must not pass for a rule, but a deleted folder can still have sessions.
    if (fs.existsSync(folder) || (await confirm(`${folder} does not exist. Keep it out all the same?`))) {
      await runCommand(ignoreCommand, host, '--private', '--', folder)
    }
  }
}
