// Brings the store up to date before a read command, when no daemon is doing so. It is cheap when nothing changed.
import { type Database, explainDiskFault, messageOf } from '../base/index.ts'
import type { Context } from '../config/context.ts'
import { runningDaemon } from '../config/daemon-lock.ts'
import { personName } from '../config/home.ts'
import { fingerprintOfPrices } from '../pricing/pricer.ts'
import { unlessOfPlugin } from '../records/index.ts'
import { StoreReader } from '../store/reader.ts'
import { isSameRoot, rootsInUse } from './roots.ts'
import { survey } from './survey.ts'

const LOCK_WAIT_MS = 2000

/** Catches up, and then opens a read-only connection. `refresh: false` still brings costs to today's prices. */
export async function openHistory(context: Context, { refresh = true } = {}): Promise<Database> {
  await catchUp(context, refresh)
  return StoreReader.openReadOnly(context.home).db
}

/**
 * It never throws, since a report on what is stored is better than none. Partitions stay due for a later writer, except
 * once after an upgrade that changed their form.
 */
export async function catchUp(context: Context, refresh = true): Promise<void> {
  try {
    const { imports, followsConfig, mustRewrite } = await findWork(context, refresh)
    if (followsConfig && !imports.length && !mustRewrite) return
    // Most read commands have nothing to write, and do not load the writer.
    const [{ Store }, { importRoot }] = await Promise.all([import('../store/store.ts'), import('./import.ts')])
    await Store.use(
      context,
      async (store) => {
        store.setOwnPerson(personName(context.config))
        for (const { source, job } of imports) await importRoot(store, source, job).catch(unlessOfPlugin)
      },
      { waitMs: LOCK_WAIT_MS, partitions: mustRewrite ? 'all' : 'erased' },
    )
  } catch (error) {
    context.log('not_refreshed', { reason: messageOf(explainDiskFault(error, context.home)) })
  }
}

async function findWork(context: Context, refresh: boolean) {
  const store = StoreReader.openReadOnly(context.home)
  try {
    const imported = refresh ? store.cursors.roots() : []
    const isOurJob = imported.length > 0 && !runningDaemon(context.home)?.watching
    const roots = isOurJob ? await rootsInUse(context, imported) : []
    const imports = roots
      .filter(({ root }) => imported.some((each) => isSameRoot(each, root)))
      .map(({ source, root }) => {
        const { changed } = survey(store.cursors, source, source.locations(root.path))
        const isOutdated = (file: string) => (store.cursors.of(file)?.version ?? Infinity) < source.version
        // A whole history takes long enough that the wait needs a reason.
        if (changed.some(({ path }) => isOutdated(path)))
          context.log('reading_again', { folder: root.path, reason: 'hyp was upgraded, and corrects its rows once' })
        return { source, job: { root, changed, since: null } }
      })
    return {
      imports: imports.filter(({ job }) => job.changed.length),
      followsConfig: store.isPricedBy(fingerprintOfPrices(context)) && store.hasOwnPerson(personName(context.config)),
      mustRewrite: store.hasOutdatedPartitions() && !runningDaemon(context.home),
    }
  } finally {
    store.close()
  }
}
