// Parses what a person searches for. No input is a syntax error: what is no operator is text.
import { stemmer } from 'stemmer'
import { fold, searchable } from '../../store/searchable.ts'
import { escapePattern } from '../pattern.ts'

/** Its patterns are for folded text. */
export interface Term {
  /** An FTS5 expression. Null when the term has no letter or digit, so that the index does not hold it. */
  indexed: string | null
  /** The index ignores punctuation, so it finds more than was typed. */
  isPunctuated: boolean
  /** The term as typed, also within a longer word. */
  typed: RegExp
  /** What the index matches: whole words, in any of their forms, with any punctuation between them. */
  words: RegExp
}

export interface Query {
  /** A match has at least one term of each group. */
  groups: Term[][]
  /** The terms that it must not have. */
  excluded: Term[]
}

/** Gives the known words that start with some letters. */
type Vocabulary = (start: string) => string[]

const TOKEN = /(-?)"([^"]*[^"\s][^"]*)"(?=\s|$)|\S+/g

function tokensOf(input: string) {
  const tokens = [...input.replaceAll('\0', ' ').matchAll(TOKEN)].map(([word, dash, quoted]) => ({
    word,
    quoted,
    // One or two letters after a dash are a command's flag, as in `rm -rf`.
    hasDash: quoted ? dash === '-' : /^-(?![a-z\d]{1,2}$)[\p{L}\p{N}]/iu.test(word),
  }))
  // With nothing else to look for, a word such as `-name` is what is wanted.
  const excludes = tokens.some(({ hasDash }) => !hasDash)
  return {
    wanted: tokens.filter(({ hasDash }) => !(hasDash && excludes)),
    unwanted: tokens.filter(({ hasDash }) => hasDash && excludes),
  }
}

/** The words that a search takes for ones to leave out, as they were typed. */
export const excludedWords = (input: string): string[] => tokensOf(input).unwanted.map(({ word }) => word)

export function parseQuery(input: string, vocabulary: Vocabulary = () => []): Query {
  const { wanted, unwanted } = tokensOf(input)
  const groups: Term[][] = []
  let isAlternative = false
  for (const [index, { word, quoted }] of wanted.entries()) {
    const isOr: boolean = word === 'OR' && index > 0 && index < wanted.length - 1 && !isAlternative
    if (isAlternative) groups.at(-1)?.push(termOf(word, quoted, vocabulary))
    else if (!isOr) groups.push([termOf(word, quoted, vocabulary)])
    isAlternative = isOr
  }
  return { groups, excluded: unwanted.map(({ word, quoted }) => termOf(word.slice(1), quoted, vocabulary)) }
}

/** The characters of scripts that put spaces between words. */
const IN_WORD = String.raw`[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{N}]`
const START = `(?:(?<!${IN_WORD})|(?!${IN_WORD}))`
const END = `(?:(?!${IN_WORD})|(?<!${IN_WORD}))`

/** A word that ends in `*` is a prefix. Only a plain word outside quotes also stands for its other forms. */
function termOf(word: string, quoted: string | undefined, vocabulary: Vocabulary): Term {
  const isPrefix = !quoted && /[\p{L}\p{N}]\*$/u.test(word)
  const text = fold(quoted?.trim() ?? (isPrefix ? word.slice(0, -1) : word)) || word
  const typed = new RegExp(escapePattern(text).replace(/\s+/g, '\\s+'), 'giu')
  const isPunctuated = /[^\p{L}\p{N}\p{M}\s]/u.test(text)
  if (!/[\p{L}\p{N}]/u.test(text)) return { indexed: null, isPunctuated: true, typed, words: typed }
  const forms = quoted || isPrefix ? [text] : formsOf(text, vocabulary)
  const phrases = forms.map((form) => `"${searchable(form).replaceAll('"', '""')}"${isPrefix ? '*' : ''}`)
  const patterns = forms.map((form) => form.match(/[\p{L}\p{N}]+/gu)?.join('[^\\p{L}\\p{N}]*'))
  const words = new RegExp(`${START}(?:${patterns.join('|')})${isPrefix ? '' : END}`, 'giu')
  return { indexed: `(${phrases.join(' OR ')})`, isPunctuated, typed, words }
}

/**
 * The known words with the same English stem. The index holds words as they were written, so that phrases and prefixes
 * stay exact. A stem's last letter may not be in the word, as with `retri` and `retry`.
 */
function formsOf(word: string, vocabulary: Vocabulary): string[] {
  if (!/^[a-z]{3,40}$/i.test(word)) return [word]
  const stem = stemmer(word)
  const known = vocabulary(stem.length > 2 ? stem.slice(0, -1) : stem).filter((each) => stemmer(each) === stem)
  return [...new Set([word.toLowerCase(), ...known])]
}
