import type { Policy } from './policy.js';
import type { RunError } from './run-record.js';
import type { Attempt, Repeat, RunOutcome } from './task.js';

/** How a run ended. */
export interface Ending {
  readonly status: RunOutcome | 'skipped';
  readonly at: number;
  readonly error: RunError | null;
  /** A failure that another attempt would not mend: such as an invalid payload. */
  readonly final?: boolean;
}

/** A task that has been lost this often at one tick may be what kills its nodes. */
const MAX_LOSSES = 3;

/** The retry or recovery that follows an attempt, if there is one. */
export function repeatAfter(
  { scheduledAt, attempt, losses, requested }: Attempt,
  ending: Ending,
  policy: Policy,
  isOneOff: boolean,
): Repeat | null {
  if (ending.final || ending.status === 'succeeded') return null;
  const next = { scheduledAt, attempt: attempt + 1, requested };
  if (ending.status === 'lost') {
    const recovers = policy.transactional || (policy.recover ?? isOneOff);
    if (!recovers || losses + 1 >= MAX_LOSSES) return null;
    return { ...next, at: ending.at, losses: losses + 1, recovery: true };
  }
  const { retry } = policy;
  const failures = attempt - losses;
  if (ending.status !== 'failed' || retry === undefined || failures >= retry.attempts) return null;
  const wait =
    retry.delay && Math.min(retry.delay * retry.factor ** (failures - 1), retry.maxDelay);
  return { ...next, at: ending.at + Math.round(wait), losses, recovery: false };
}
