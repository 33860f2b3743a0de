import { SchedulerDatabaseError } from '../support/errors.js';

// Under the usual 5 s of a probe and 10 s of a scrape, which would rather have a partial answer than none.
const PATIENCE_MS = 3000;

/** What a read gives, or undefined if the database fails or keeps it waiting. */
export async function ifAnswered<T>(read: Promise<T>): Promise<T | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const silence = new Promise<undefined>((resolve) => {
    timer = setTimeout(resolve, PATIENCE_MS, undefined);
  });
  try {
    return await Promise.race([read, silence]);
  } catch (error) {
    if (error instanceof SchedulerDatabaseError) return undefined;
    throw error;
  } finally {
    clearTimeout(timer);
  }
}
