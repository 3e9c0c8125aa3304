// The folders and files that a tool names in the fields of its input or its result. A call's text is stored even if it
// fails or was only resent, and may leave no other row, so every projector and source has to report these.
import { asFolder, asText, expandHome, isFile, isObject, type JsonObject, localPath, resolved } from '../base/index.ts'
import type { FolderRecord, Placed } from '../records/index.ts'

export interface Places {
  paths: string[]
  files: string[]
}

const WORKDIR_FIELD = /^(cwd|workdir|working_?directory)$/i
const FILE_FIELD = /^(file|file_?name|\w*file_?path|notebook_path|script_?path|files|filenames|file_paths)$/i
/** Each of these can name either a file or a folder. */
const PATH_FIELD = /^(paths?|dir|directory|folder|(dir|worktree|repo|project)_?path)$/i

/** The absolute path that a field's value stands for. Null if it is no path, or is relative and `cwd` is unknown. */
export function placeOf(value: unknown, cwd: string | null): string | null {
  const stated = expandHome(asText(value) ?? '')
  return stated && !stated.includes('\n') && !/^(?!file:)\w+:\/\//.test(stated) ? asFolder(resolved(stated, cwd)) : null
}

function workdirsIn(fields: JsonObject, cwd: string | null): string[] {
  const values = Object.keys(fields).flatMap((name) => (WORKDIR_FIELD.test(name) ? fields[name] : []))
  return [...new Set(values.flatMap((value) => placeOf(value, cwd) ?? []))]
}

/** The folder that a call's relative paths start in: its own working folder, if it names exactly one. */
export function baseFolderOf(fields: JsonObject, cwd: string | null): string | null {
  const [first = cwd, ...others] = workdirsIn(fields, cwd)
  return others.length ? cwd : first
}

/** It looks into the objects that such a field holds, too. What it finds is added to `places`. */
export function placesInFields(
  fields: JsonObject,
  cwd: string | null,
  places: Places = { paths: [], files: [] },
): Places {
  const base = baseFolderOf(fields, cwd)
  for (const workdir of workdirsIn(fields, cwd)) places.paths.push(workdir)
  for (const [name, value] of Object.entries(fields)) {
    const namesFile = FILE_FIELD.test(name)
    if (!namesFile && !PATH_FIELD.test(name)) continue
    for (const each of [value].flat()) {
      const place = placeOf(each, base)
      if (place) (namesFile || isFile(localPath(place) ?? '') ? places.files : places.paths).push(place)
      else if (isObject(each)) placesInFields(each, base, places)
    }
  }
  return places
}

/** When and where a call was made. With no thread, its places count for one exchange alone. */
export type CallOrigin = Pick<Placed, 'turnId' | 'at'> & Pick<FolderRecord, 'threadId'>

/** Tells the policy that a tool reached into these places. */
export const toolEvidence = ({ threadId, turnId, at }: CallOrigin, { paths, files }: Places): FolderRecord[] =>
  paths.length || files.length ? [{ type: 'folders', threadId, turnId, at: at ?? 0, paths, files, ofTool: true }] : []
