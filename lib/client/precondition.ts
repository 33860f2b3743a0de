// The conditions that keep a control from acting on a later state than its caller saw.
import { ConflictError } from '../support/errors.js';
import { show } from '../support/show.js';
import { checkCount, checkDate, checkKeys, checkName } from '../support/validation.js';
import { plannedRun } from '../task/run/plan.js';
import type { ClaimedTask, Task } from '../task/task.js';
import { versionOfTask } from '../task/version.js';

/** Returns the version that a `Precondition` asks for, if any. */
export function parsePrecondition(precondition: unknown): string | undefined {
  const { ifVersion } = checkKeys(precondition ?? {}, ['ifVersion'], 'the options');
  return ifVersion === undefined ? undefined : checkName(ifVersion, 'value of ifVersion').trim();
}

/** Throws unless the task has the version that was asked for. The caller holds the row's lock. */
export function refuseIfChanged(task: Task, version: string | undefined): void {
  if (version === undefined || versionOfTask(task) === version) return;
  throw new ConflictError(
    `Task ${show(task.name)}: it was replaced or got another schedule meanwhile, so nothing was changed`,
  );
}

/** Returns a test for whether a claim makes the run that `AbortOptions` name. */
export function parseAbortOptions(options: unknown): (task: ClaimedTask) => boolean {
  const { fencingToken, scheduledAt } = checkKeys(
    options,
    ['fencingToken', 'scheduledAt'],
    'the options',
  );
  if (fencingToken !== undefined) checkCount(fencingToken, 'fencingToken', Number.MAX_SAFE_INTEGER);
  const tick = parseDate(scheduledAt, 'scheduledAt');
  return (task) =>
    (fencingToken === undefined || task.fence === fencingToken) &&
    (tick === undefined || plannedRun(task)?.scheduledAt === tick);
}

/** Checks a `FailedFilter`. */
export function parseFailedFilter(filter: unknown): { handler?: string; until: number } {
  const { handler, failedUntil } = checkKeys(filter, ['handler', 'failedUntil'], 'the filter');
  return {
    handler: handler === undefined ? undefined : checkName(handler, 'handler'),
    until: parseDate(failedUntil, 'failedUntil') ?? Infinity,
  };
}

function parseDate(value: unknown, what: string): number | undefined {
  return value === undefined ? undefined : checkDate(value, what);
}
