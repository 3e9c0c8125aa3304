import { attach as attachClient } from '../../attach/routes.ts'
import { confirm, HypError } from '../../base/index.ts'
import type { Command, Host } from '../../plugin.ts'
import { daemonStatus } from '../../service/process.ts'
import { say, warn } from '../output/terminal.ts'
import { checkBeforeAttach, findClient } from './clients.ts'

export default function attach(command: Command, host: Host): void {
  command
    .argument('[client]', 'the client to route', host.plugins.defaultClient)
    .option('-y, --yes', 'do not ask after a warning')
    .action(async (name: string, { yes }: { yes?: boolean }) => {
      const named = await findClient(host, name)
      const daemon = await daemonStatus(host.home)
      const { harms, warnings } = checkBeforeAttach(host, named, daemon)
      if (!daemon)
        throw new HypError("the gateway does not answer, so nothing was changed. Run 'hyp daemon start' first.")
      for (const warning of [...harms, ...warnings]) warn(warning)
      // A script that runs this command has made the choice already.
      const asks = harms.length > 0 && !yes && process.stdin.isTTY
      if (asks && !(await confirm('Attach all the same?'))) throw new HypError('nothing was changed.')
      say(attachClient(host, named, daemon.port, { byUser: true }))
    })
}
