// The certificate authorities that an upstream may be signed by, besides Node's own.
import fs from 'node:fs'
import path from 'node:path'
import tls from 'node:tls'
import { codeOf, HypError, isFile } from '../base/index.ts'
import type { Context } from '../config/context.ts'
import { configuredPath } from '../config/home.ts'
import type { Plugins } from '../records/index.ts'
import type { Variables } from './proxy.ts'

/** Node ignores NODE_EXTRA_CA_CERTS once it is given any other authority, so that variable is read here too. */
export const certificateVariables = ({ variables }: Plugins): string[] => [
  ...variables.certificates,
  'SSL_CERT_FILE',
  'SSL_CERT_DIR',
  'NODE_EXTRA_CA_CERTS',
]

/** Debian and Arch, Fedora, openSUSE, and Alpine. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
]

const CERTIFICATE = /-----BEGIN (TRUSTED )?CERTIFICATE-----[^-]*-----END (TRUSTED )?CERTIFICATE-----/g

/** The PEM certificates in a file, or in the files of a folder. */
function readCertificates(place: string): string[] {
  const inFolder = fs.statSync(place).isDirectory() && fs.readdirSync(place).map((name) => path.join(place, name))
  const files = inFolder ? inFolder.filter(isFile) : [place]
  const certificates = files.flatMap((file) => fs.readFileSync(file, 'latin1').match(CERTIFICATE) ?? [])
  if (certificates.length) return certificates
  throw Object.assign(new Error('no certificate'), { code: 'no PEM certificate in it' })
}

/** Throws at once if `ca_file` is of no use. The rest is read when the result is called. */
export function extraAuthorities(
  { home, config, log, plugins }: Context,
  systemBundles = SYSTEM_BUNDLES,
): (env?: Variables) => string[] {
  const configured = config.gateway.ca_file ? readConfigured(configuredPath(home, config.gateway.ca_file)) : []
  // These may be meant for another program, so a bad one is only logged.
  const readIfUsable = (source: string, place = '') => {
    try {
      return place ? readCertificates(place) : []
    } catch (error) {
      log('certificates_not_read', { source, code: codeOf(error) })
      return []
    }
  }
  return (env = process.env) => [
    ...configured,
    ...certificateVariables(plugins).flatMap((name) =>
      (env[name] ?? '').split(path.delimiter).flatMap((place) => readIfUsable(name, place)),
    ),
    // Clients trust the system's store, which is where a company installs its own authority.
    ...readIfUsable('system', systemBundles.find(fs.existsSync)),
    ...keychainAuthorities(),
  ]
}

function readConfigured(file: string): string[] {
  try {
    return readCertificates(file)
  } catch (error) {
    throw new HypError(`[gateway] ca_file: cannot use ${file} (${codeOf(error)}). Name a PEM file of certificates.`)
  }
}

/** Node can read the macOS keychain and Windows' store from version 22.15 on. */
function keychainAuthorities(): string[] {
  const { getCACertificates } = tls as { getCACertificates?(store: 'system'): string[] }
  return ['darwin', 'win32'].includes(process.platform) ? (getCACertificates?.('system') ?? []) : []
}
