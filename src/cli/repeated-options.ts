// An option that is given twice either adds up or is refused, so that no value is dropped in silence.
import { isDeepStrictEqual } from 'node:util'
import type { Command } from 'commander'

/** Covers the options that `command` and its subcommands have now. */
export function refuseRepeatedOptions(command: Command): void {
  for (const option of command.options.filter((each) => each.required || each.optional)) {
    let earlier: unknown
    // Commander's own listener was added first, so the value is already parsed.
    command.on(`option:${option.name()}`, () => {
      const value: unknown = command.getOptionValue(option.attributeName())
      if (earlier !== undefined && !addsTo(earlier, value)) {
        command.error(`error: option '${option.flags}' takes one value, and was given twice. Give it once.`)
      }
      earlier = value
    })
  }
  for (const subcommand of command.commands) refuseRepeatedOptions(subcommand)
}

/** An array is not enough: a parser that only splits its value at commas still drops the earlier one. */
const addsTo = (earlier: unknown, value: unknown) =>
  Array.isArray(earlier) &&
  Array.isArray(value) &&
  earlier.every((each, at) => each === value[at] || value.some((kept) => isDeepStrictEqual(each, kept)))
