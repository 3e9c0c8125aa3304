// Reads compressed text. Most reports never do, so this uses the decoder that loads on first use, and not the library
// of text.ts, which has to be loaded with its module.
import { unzstd } from '../base/index.ts'

/** V8 holds no longer string. */
const MOST_BYTES = 2 ** 29

export const unpack = (packed: Uint8Array): string => unzstd(packed, MOST_BYTES).toString()
