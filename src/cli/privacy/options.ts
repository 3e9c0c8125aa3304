// Flags that the privacy commands share.
import { HypError } from '../../base/index.ts'
import { patternOf } from '../../policy/remotes.ts'

export function typedPattern(typed: string): string {
  const pattern = patternOf(typed)
  if (pattern) return pattern
  throw new HypError(`'${typed}' names no remote. Give an address, or a pattern such as 'github.com/acme/*'.`, 2)
}

export function assertOneKind(given: unknown[]): void {
  if (given.filter((each) => each !== undefined).length > 1)
    throw new HypError('give only one of a path, --session and --remote.', 2)
}
