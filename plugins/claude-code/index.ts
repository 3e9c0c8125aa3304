import { type Plugin, rootsOf, shell } from '../../src/plugin.ts'
import { CLIENT_NAME } from './ids.ts'
import { claudeHome, settingsFile } from './layout.ts'
import { networkFileOf } from './network-file.ts'
import { isClaudeRequest } from './requests.ts'
import { createSource } from './source.ts'

export default {
  name: 'claude',
  clientName: CLIENT_NAME,
  hasUniqueUsage: true,
  variables: { paths: ['CLAUDE_CONFIG_DIR'] },
  networkFile: () => networkFileOf(settingsFile(claudeHome())),
  example: (origin) => shell.withVariable('ANTHROPIC_BASE_URL', `${origin}/anthropic`, 'claude'),
  projector: async (host) =>
    (await import('./live/projector.ts')).createProjector(host, rootsOf(host.config, 'claude', claudeHome())),
  source: createSource,
  client: async () => (await import('./attach/client.ts')).claudeClient(claudeHome()),
  isOwnRequest: isClaudeRequest,
} satisfies Plugin
