const NEVER_SET = new Int32Array(new SharedArrayBuffer(4))

/** Blocks the thread. */
export const pause = (ms: number): unknown => Atomics.wait(NEVER_SET, 0, 0, ms)

/** Tries again after an error that may pass. It blocks the thread between tries, as SQLite's own wait does. */
export function retryWhile<Result>(
  mayPass: (error: unknown) => boolean,
  work: () => Result,
  { waitMs, pauseMs }: { waitMs: number; pauseMs: number },
): Result {
  for (const deadline = performance.now() + waitMs; ; pause(pauseMs)) {
    try {
      return work()
    } catch (error) {
      if (!mayPass(error) || performance.now() >= deadline) throw error
    }
  }
}
