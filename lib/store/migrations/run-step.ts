import { setTimeout as sleep } from 'node:timers/promises';
import { backoffMs, LONGEST_LOCK_PAUSE_MS } from '../../support/backoff.js';
import { messageOf, SchedulerDatabaseError } from '../../support/errors.js';
import type { Connection } from '../connection.js';
import type { Alteration } from '../ddl.js';
import type { Step, Target } from './steps/step.js';

const LOCKED_TIMEOUT_MS = 60_000;

/** Adds the missing parts of a step. It is safe while nodes run, and while others apply the step too. */
export async function applyStep(
  connection: Connection,
  target: Target,
  step: Step,
  timeoutMs = LOCKED_TIMEOUT_MS,
): Promise<void> {
  for (const { description, alters, add, isPresent } of step.additions(target)) {
    const alteration = { table: alters, statements: add, isDone: isPresent };
    await alter(connection, target, alteration, `add ${description}`, timeoutMs);
  }
}

/** Removes the existing parts of a step, with their data. */
export async function revertStep(
  connection: Connection,
  target: Target,
  step: Step,
): Promise<void> {
  for (const { description, alters, remove, isPresent } of step.additions(target).reverse()) {
    const isDone = async (on: Connection): Promise<boolean> => !(await isPresent(on));
    const alteration = { table: alters, statements: remove, isDone };
    await alter(connection, target, alteration, `remove ${description}`, LOCKED_TIMEOUT_MS);
  }
}

async function alter(
  connection: Connection,
  target: Target,
  alteration: Alteration,
  action: string,
  timeoutMs: number,
): Promise<void> {
  const startedAt = performance.now();
  const explain = (error: unknown): never => {
    const { cause = error } = error as Error;
    throw new SchedulerDatabaseError(
      `The scheduler could not ${action}: ${messageOf(cause)}. ` +
        'If this database user may not change the tables, run schedulerMigrations() as one who may',
      { cause },
    );
  };
  while (!(await target.ddl.tryAlter(connection, alteration, target.tables).catch(explain))) {
    // A try can take seconds, so the limit counts the elapsed time and not only the pauses.
    const waitedMs = performance.now() - startedAt;
    if (waitedMs >= timeoutMs) {
      throw new SchedulerDatabaseError(
        `The scheduler could not ${action}: another session has kept its tables locked for ` +
          `${timeoutMs / 1000} s. Try again when that transaction or backup has ended`,
      );
    }
    await sleep(backoffMs(waitedMs, LONGEST_LOCK_PAUSE_MS));
  }
}
