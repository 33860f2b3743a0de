import { setTimeout as sleep } from 'node:timers/promises';

/** Long enough for another node's statement to end, and short enough for a test that holds the row to fail in time. */
export const LOCK_PATIENCE_MS = 1000;

/** The longest pause between two tries of a locked row. */
export const LONGEST_LOCK_PAUSE_MS = 250;

const FIRST_PAUSE_MS = 5;

/** The pause before the next try. It is as long as the wait so far, so each pause doubles the wait. */
export function backoffMs(waitedMs: number, longestMs = Infinity): number {
  return Math.min(Math.max(FIRST_PAUSE_MS, waitedMs), longestMs);
}

/**
 * Repeats `step`, with backoff, while it returns the names of rows that it found locked. Returns
 * the names that are left after `patienceMs` of pauses.
 */
export async function retryWhileLocked(
  patienceMs: number,
  step: () => Promise<readonly string[]>,
): Promise<readonly string[]> {
  for (let waitedMs = 0; ;) {
    const locked = await step();
    if (locked.length === 0 || waitedMs >= patienceMs) return locked;
    const pauseMs = backoffMs(waitedMs, LONGEST_LOCK_PAUSE_MS);
    await sleep(pauseMs);
    waitedMs += pauseMs;
  }
}
