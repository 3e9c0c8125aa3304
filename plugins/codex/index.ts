import { type Plugin, rootsOf } from '../../src/plugin.ts'
import { isCodexRequest } from './attach/requests.ts'
import { networkFileIn } from './env-file.ts'
import { codexHome } from './layout.ts'
import { createSource } from './source.ts'

export default {
  name: 'codex',
  variables: { paths: ['CODEX_HOME'], certificates: ['CODEX_CA_CERTIFICATE'] },
  networkFile: () => networkFileIn(codexHome()),
  example: (origin) => `codex -c 'openai_base_url="${origin}/v1"'`,
  projector: async (host) =>
    (await import('./live/projector.ts')).createProjector(host, rootsOf(host.config, 'codex', codexHome())),
  source: createSource,
  client: async () => (await import('./attach/client.ts')).codexClient(codexHome()),
  isOwnRequest: isCodexRequest,
} satisfies Plugin
