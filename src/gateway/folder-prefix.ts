// `hyp run` can give a program a base URL but no header, so the start of that URL's path names the program's folder.

const PREFIX = /^\/_hyp\/in\/([\w-]+)(?=\/)/

export const folderPrefix = (folder: string): string => `/_hyp/in/${Buffer.from(folder).toString('base64url')}`

/** `folder` is as Node gives the value of a header: its bytes, read as Latin-1. */
export function splitFolderPrefix(url: string): { url: string; folder?: string } {
  const [prefix, encoded] = PREFIX.exec(url) ?? []
  if (!prefix || !encoded) return { url }
  return { url: url.slice(prefix.length), folder: Buffer.from(encoded, 'base64url').toString('latin1') }
}
