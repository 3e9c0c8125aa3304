// Text for people to read.

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters that must not reach a terminal
const UNSAFE = /[\u0000-\u0008\u000b-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g

/** One UTF-16 unit as JSON escapes it, such as `\u001b`. */
export const unicodeEscape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`

/** Shows control and text-direction characters as escapes, so that recorded text cannot drive the terminal. */
export const printable = (text: string): string => text.replace(UNSAFE, unicodeEscape)

export const oneLine = (text: string): string => printable(text.replace(/[\t\r\n\u2028\u2029]+/g, ' '))

/** Not `toLocaleString`, whose first call takes longer than most reports. */
export const withCommas = (number: number | string): string =>
  `${number}`.replace(/\d+/, (digits) => digits.replace(/\B(?=(\d{3})+$)/g, ','))

export const plural = (count: number, noun: string): string => `${withCommas(count)} ${noun}${count === 1 ? '' : 's'}`

/** UTF-8, or UTF-16 as Windows PowerShell redirects it. A BOM is dropped. */
export const decodeText = (bytes: Uint8Array): string =>
  new TextDecoder(bytes[0] === 0xff ? 'utf-16le' : 'utf-8').decode(bytes)

/** One word of a command line, quoted as a POSIX shell needs it. */
export const shellWord = (text: string): string =>
  /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`

/** Ends each line, and joins the lines into chunks that are large enough to be worth a write. */
export function* inChunks(lines: Iterable<string>): Generator<string> {
  let chunk = ''
  for (const line of lines) {
    chunk += `${line}\n`
    if (chunk.length < 65_536) continue
    yield chunk
    chunk = ''
  }
  if (chunk) yield chunk
}

/** What lies between the first `<tag>` and the last `</tag>`. */
export function textInTag(text: string, tag: string): string | null {
  const [start, end] = [text.indexOf(`<${tag}>`), text.lastIndexOf(`</${tag}>`)]
  return start >= 0 && end > start ? text.slice(start + tag.length + 2, end) : null
}

export const isUuid = (text: string): boolean => /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text)
