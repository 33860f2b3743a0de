import { withDeadline } from '../support/deadline.js';
import { SchedulerDatabaseError } from '../support/errors.js';

/** Below the usual timeouts of a probe (5 s) and a scrape (10 s), so they get a partial answer. */
const READ_TIMEOUT_MS = 3000;

/** Returns the result of `read`, or undefined if the database fails or is too slow. */
export function tryRead<T>(read: Promise<T>): Promise<T | undefined> {
  return withDeadline(read, READ_TIMEOUT_MS, () => undefined).catch((error: unknown) => {
    if (error instanceof SchedulerDatabaseError) return undefined;
    throw error;
  });
}
