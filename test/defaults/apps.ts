import { startOldProcess } from '../support/old-release.js';
import { startProcess } from '../support/processes.js';
import { waitFor } from '../support/wait.js';

export const SERVERS = ['postgres', 'mariadb'] as const;

/**
 * Boots fixtures/app.ts as a process. The config may have:
 * - `kind`: `'server'` (the default), `'portless'`, `'e2e'`, or `'starting'` until a `listen` request
 * - `options`: for `forRoot()`
 * - `jobs`: for each name a cron, or `{ cron, policy }` with further options of `@Cron`
 * - `atBoot`: calls, as `call` takes them, which the app makes before its scheduler starts
 * - `holds`: the tasks whose runs last until a `release` request
 * - `timeZone`: the process's, by default UTC
 * - `release`: `'old'` for the old release of this package
 */
export function boot(database, label, config = {}) {
  const { release, timeZone, ...rest } = { release: 'new', timeZone: 'UTC', ...config };
  const start = release === 'old' ? startOldProcess : startProcess;
  return start('test/defaults/fixtures/app.ts', { database, ...rest }, { label, timeZone }).ready();
}

/** Closes the app, and waits until its process has ended by itself. */
export async function stop(app) {
  await app.request('close');
  expect(await app.exited).toEqual({ code: 0, signal: null });
}

/** Calls a method of the app's `SchedulerService` or `DynamicTaskService`. */
export function call(app, method, ...values) {
  return app.request('call', method, ...values);
}

/** The ticks for which these apps have started a task. */
export function ticksRun(apps, name) {
  const runs = apps.flatMap((app) => app.messages).filter((run) => run.name === name);
  return runs.map(({ tick }) => tick).sort((a, b) => a - b);
}

/** A task's history, in the order of its ticks. */
export async function history(app, name) {
  const { items } = await call(app, 'listRuns', { name, limit: 500 });
  return items
    .map(({ status, scheduledAt }) => ({ status, tick: Date.parse(scheduledAt) }))
    .sort((a, b) => a.tick - b.tick);
}

/** Waits until a recurring task neither runs nor is due, so that no further run is to come soon. */
export function untilIdle(app, name) {
  return waitFor(async () => {
    const task = await call(app, 'getTask', name);
    return task.state === 'scheduled' && Date.parse(task.nextRunAt) > Date.now() && task;
  }, `${name} to be idle`);
}

/** Waits until the app has started a task for some ticks that are still to come. */
export function untilFurtherTicks(app, name, count) {
  const since = Date.now();
  return waitFor(
    () => ticksRun([app], name).filter((tick) => tick > since).length >= count,
    `${app.label} to run ${count} further ticks of ${name}`,
  );
}
