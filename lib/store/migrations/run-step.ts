import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, SchedulerDatabaseError } from '../../support/errors.js';
import type { Connection } from '../connection.js';
import { type Alteration, tryAlter } from '../schema/alter.js';
import type { Addition, Step, Target } from './step.js';

const PATIENCE_MS = 60_000;
const RECHECK_MS = 100;

/** The parts of a step that the tables lack. */
export async function missingParts(
  connection: Connection,
  target: Target,
  step: Step,
): Promise<Addition[]> {
  const missing: Addition[] = [];
  for (const addition of step.additions(target)) {
    if (!(await addition.isPresent(connection))) missing.push(addition);
  }
  return missing;
}

/** Adds what is missing of a step, safely beside running nodes and others that do the same. */
export async function applyStep(
  connection: Connection,
  target: Target,
  step: Step,
  patienceMs = PATIENCE_MS,
): Promise<void> {
  for (const { description, alters, add, isPresent } of step.additions(target)) {
    const alteration = { table: alters, statements: add, isDone: isPresent };
    await alter(connection, target, alteration, `add ${description}`, patienceMs);
  }
}

/** Removes what is there of a step, with all that it holds. */
export async function revertStep(
  connection: Connection,
  target: Target,
  step: Step,
): Promise<void> {
  for (const { description, alters, remove, isPresent } of step.additions(target).reverse()) {
    const isDone = async (on: Connection): Promise<boolean> => !(await isPresent(on));
    const alteration = { table: alters, statements: remove, isDone };
    await alter(connection, target, alteration, `remove ${description}`, PATIENCE_MS);
  }
}

async function alter(
  connection: Connection,
  target: Target,
  alteration: Alteration,
  action: string,
  patienceMs: number,
): Promise<void> {
  const deadline = performance.now() + patienceMs;
  const explain = (error: unknown): never => {
    const { cause = error } = error as Error;
    throw new SchedulerDatabaseError(
      `The scheduler could not ${action}: ${messageOf(cause)}. ` +
        'If this database user may not change the tables, run schedulerMigrations() as one who may',
      { cause },
    );
  };
  while (!(await tryAlter(connection, target, alteration).catch(explain))) {
    if (performance.now() >= deadline) {
      throw new SchedulerDatabaseError(
        `The scheduler could not ${action}: another session has kept its tables locked for ` +
          `${patienceMs / 1000} s. Try again when that transaction or backup has ended`,
      );
    }
    await sleep(RECHECK_MS);
  }
}
