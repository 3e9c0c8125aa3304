// A transcript as Markdown. Recorded text keeps its emphasis, lists and code, but can never become HTML, an image or a
// link.
import { ADDRESS_MARK, markdownText, printable } from '../../base/index.ts'
import { escapeHtml } from './html.ts'
import type { Block, Outline } from './outline.ts'
import { passages } from './passages.ts'

export function* markdownLines({ title, facts, blocks }: Outline): Generator<string> {
  yield `# ${markdownText(title)}\n`
  for (const fact of facts) yield `- ${markdownText(fact)}`
  for (const block of blocks) yield `\n${printable(draw(block))}`
}

function draw(block: Block): string {
  switch (block.type) {
    case 'turn':
      return `## ${markdownText(block.text)}`
    case 'notice':
      return `---\n\n**${markdownText(block.text)}**`
    case 'effect':
      return fenced(block.text + block.ending, 'console')
    case 'part': {
      if (block.isProse) return `### ${markdownText(block.label)}\n\n${inertMarkdown(block.text)}`
      const summary = escapeHtml(block.label.replace(/\s+/g, ' '))
      return `<details><summary>${summary}</summary>\n\n${fenced(block.text)}\n\n</details>`
    }
  }
}

function fenced(text: string, language = ''): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2)
  const fence = '`'.repeat(longest + 1)
  return `${fence}${language}\n${text}\n${fence}`
}

export const inertMarkdown = (markdown: string): string =>
  passages(markdown)
    .map(({ text, language }) => (language === undefined ? inertProse(text) : fenced(text, language)))
    .join('\n\n')

const CODE_SPAN_OR_ACTIVE = new RegExp(
  `${/(?<!`)`([^`\n]+)`(?!`)|[\\`<[&]|~(?=~)/.source}|${ADDRESS_MARK.source}`,
  'gi',
)

/** Parsers differ on where a code span ends, so one that holds anything active is written as HTML. */
const inertProse = (text: string) =>
  text.replace(CODE_SPAN_OR_ACTIVE, (match, code: string | undefined) => {
    if (code === undefined) return match === '<' ? '&lt;' : match === '&' ? '&amp;' : `\\${match}`
    if (!/[<[\\]/.test(code) && match.search(ADDRESS_MARK) < 0) return match
    return `<code>${code.replace(/[<>&[\\*_~|@]/g, entity).replace(ADDRESS_MARK, entity)}</code>`
  })

const entity = (character: string) => `&#${character.charCodeAt(0)};`
