import type * as z from 'zod/mini'

/** Names each key at fault, in one line. `table` is the name of a plugin's table. */
export function describeIssues({ issues }: z.core.$ZodError, ...table: string[]): string {
  const describe = (issue: z.core.$ZodIssue, key = [...table, ...issue.path]) =>
    issue.code === 'unrecognized_keys'
      ? `unknown key '${[...key, issue.keys[0]].join('.')}'`
      : `'${key.join('.')}': ${issue.message}`
  return issues.map((issue) => describe(issue)).join('; ')
}
