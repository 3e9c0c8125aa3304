// Maps that fill themselves.

/** A `Map` or an `LRUCache`. */
export interface Cache<Key, Value> {
  get(key: Key): NoInfer<Value> | undefined
  has(key: Key): boolean
  set(key: Key, value: NoInfer<Value>): unknown
}

/** The value that `cache` holds under `key`. If there is none, `compute` makes it, and the cache keeps it. */
export function getOrCompute<Key, Value>(cache: Cache<Key, Value>, key: Key, compute: (key: Key) => Value): Value {
  const known = cache.get(key)
  if (known !== undefined || cache.has(key)) return known as Value
  const value = compute(key)
  cache.set(key, value)
  return value
}

/** Wraps `compute` so that it runs once for each key. The results are kept for as long as the wrapper is. */
export function memoize<Key = void, Value = unknown>(compute: (key: Key) => Value): (key: Key) => Value {
  const cache = new Map<Key, Value>()
  return (key) => getOrCompute(cache, key, compute)
}

/** The list that the map holds under `key`. It starts one if there is none. */
export const listIn = <Key, Item>(map: Map<Key, Item[]>, key: Key): Item[] => getOrCompute(map, key, (): Item[] => [])

/** Raises the count that the map holds under `key`, and returns it. */
export function increment<Key>(counts: Map<Key, number>, key: Key, by = 1): number {
  const count = (counts.get(key) ?? 0) + by
  counts.set(key, count)
  return count
}
