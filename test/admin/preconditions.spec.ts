import { ConflictError, type TaskRun } from 'nestjs-distributed-schedule';
import { once } from 'node:events';
import type { DataSourceOptions } from 'typeorm';
import { connect, describeEachDatabase } from '../support/databases.js';
import { waitFor } from '../support/wait.js';
import { type AdminApp, MONTHLY, startAdmin, YEARLY } from './admin-app.js';

const NOOP = { handler: 'noop' };

describeEachDatabase('a change that names what its author saw', (database) => {
  let admin: AdminApp;
  let options: DataSourceOptions;
  beforeAll(async () => {
    options = await database.create();
    admin = await startAdmin({ database: options });
  });

  const statusOf = async (method: string, path: string, body?: object) =>
    (await admin.send(method, path, { body })).status;
  const versionOf = async (name: string) => (await admin.scheduler.getTask(name))!.version;
  const runsOf = async (name: string) =>
    (await admin.scheduler.listRuns({ name, status: 'running' })).items;

  it('aborts the named run, and not the next', async () => {
    const start = async () => {
      await admin.scheduler.runNow('endless');
      return waitFor(async () => (await runsOf('endless'))[0]?.fencingToken);
    };
    const ended = () => waitFor(async () => (await runsOf('endless')).length === 0);
    const first = await start();
    expect(await admin.scheduler.abortRun('endless', { fencingToken: first })).toBe(true);
    await ended();
    const second = await start();

    expect(await admin.scheduler.abortRun('endless', { fencingToken: first })).toBe(false);
    expect((await admin.send('POST', `/endless/abort?fencingToken=${first}`)).body).toMatchObject({
      statusCode: 409,
      message: `Task "endless" is not running with the fencing token ${first}`,
    });
    expect(await statusOf('POST', `/endless/abort?fencingToken=${second}`)).toBe(202);
    await ended();
  });

  it('aborts one of several overlapping runs', async () => {
    const name = 'overlapping';
    const runs: TaskRun[] = [];
    const work = (run: TaskRun) => {
      runs.push(run);
      return once(run.signal, 'abort');
    };
    await admin.tasks.scheduleTask(name, MONTHLY, work, { overlap: 'allow' });
    for (const count of [1, 2, 3]) {
      await waitFor(async () => (await admin.scheduler.runNow(name)) === 'queued');
      await waitFor(() => runs.length === count);
    }
    const [first, second, third] = runs as [TaskRun, TaskRun, TaskRun];
    const aborted = () => runs.map(({ signal }) => signal.aborted);
    const mixed = { fencingToken: first.fencingToken, scheduledAt: second.scheduledAt };
    expect(await admin.scheduler.abortRun(name, mixed)).toBe(false);

    await admin.scheduler.abortRun(name, { fencingToken: second.fencingToken });
    await waitFor(() => second.signal.aborted);
    expect(aborted()).toEqual([false, true, false]);
    const query = `fencingToken=${third.fencingToken}&scheduledAt=${third.scheduledAt.toISOString()}`;
    expect(await statusOf('POST', `/${name}/abort?${query}`)).toBe(202);
    await waitFor(() => third.signal.aborted);
    expect(aborted()).toEqual([false, true, true]);
  });

  it('lets one of several edits of one version win', async () => {
    await admin.tasks.scheduleTask('edited', YEARLY, NOOP);
    const ifVersion = await versionOf('edited');
    await admin.scheduler.runAndWait('edited');
    await admin.scheduler.pauseTask('edited');
    const crons = [1, 2, 3, 4].map((hour) => `0 ${hour} * * *`);
    const results = await Promise.allSettled(
      crons.map((cronExpression) =>
        admin.scheduler.updateSchedule('edited', { cronExpression }, { ifVersion }),
      ),
    );

    const saved = crons.filter((_, index) => results[index]!.status === 'fulfilled');
    expect(saved).toEqual([(await admin.get('/edited')).schedule.cron]);
    expect(results.filter(({ status }) => status === 'rejected')).toEqual(
      Array(3).fill({ status: 'rejected', reason: expect.any(ConflictError) }),
    );
    expect(await statusOf('PUT', `/edited?ifVersion=${ifVersion}`, { timeZone: 'UTC' })).toBe(409);
    expect(await statusOf('POST', `/edited/reset?ifVersion=${ifVersion}`)).toBe(409);
    expect((await admin.get('/edited')).source).toBe('table');
    expect(await statusOf('POST', `/edited/reset?ifVersion=${await versionOf('edited')}`)).toBe(
      200,
    );
  });

  it('does not overwrite a row that was just edited by SQL', async () => {
    await admin.tasks.scheduleTask('by-sql', YEARLY, NOOP);
    const ifVersion = await versionOf('by-sql');
    const { namespace } = await admin.scheduler.overview();
    await (
      await connect(options)
    ).query(
      `INSERT INTO scheduler_schedule (namespace, name, cron_expression) VALUES ('${namespace}', 'by-sql', '0 5 * * *')`,
    );
    await expect(
      admin.scheduler.updateSchedule('by-sql', { cronExpression: '0 6 * * *' }, { ifVersion }),
    ).rejects.toThrow(ConflictError);
    await waitFor(async () => (await admin.get('/by-sql')).schedule.cron === '0 5 * * *');
  });

  // SQLite has one writer at a time.
  (database.name === 'sqlite' ? () => {} : it)(
    'keeps an edit by SQL that commits while it waits',
    async () => {
      const { namespace } = await admin.scheduler.overview();
      const [editor, observer] = [await connect(options), await connect(options)];
      const waiting =
        database.name === 'postgres'
          ? "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
          : `SELECT 1 FROM information_schema.processlist
           WHERE db = DATABASE() AND id <> CONNECTION_ID() AND info REGEXP '(INTO|DELETE FROM) .?scheduler_schedule'`;
      const race = async (edit: string, change: () => Promise<unknown>) => {
        let outcome: Promise<unknown> | undefined;
        await editor.transaction(async (manager) => {
          await manager.query(edit);
          outcome = change().catch((error: unknown) => error);
          await waitFor(async () => (await observer.query(waiting)).length > 0);
        });
        return outcome;
      };
      const name = 'raced';
      const setCron = (cron: string) =>
        `UPDATE scheduler_schedule SET cron_expression = '${cron}' WHERE name = '${name}'`;
      const shown = async () => {
        const { schedule, paused } = await admin.get(`/${name}`);
        return [schedule.cron, paused];
      };
      await admin.tasks.scheduleTask(name, YEARLY, NOOP);

      await race(
        `INSERT INTO scheduler_schedule (namespace, name, cron_expression) VALUES ('${namespace}', '${name}', '0 5 1 1 *')`,
        () => admin.scheduler.pauseTask(name),
      );
      expect(await shown()).toEqual(['0 5 1 1 *', true]);
      await race(setCron('0 6 1 1 *'), () => admin.scheduler.resumeTask(name));
      expect(await shown()).toEqual(['0 6 1 1 *', false]);
      const ifVersion = await versionOf(name);
      expect(
        await race(setCron('0 7 1 1 *'), () => admin.scheduler.resetSchedule(name, { ifVersion })),
      ).toBeInstanceOf(ConflictError);
      await waitFor(async () => (await shown())[0] === '0 7 1 1 *');
    },
  );

  it('neither cancels, runs nor backfills a task that was replaced', async () => {
    await admin.tasks.scheduleOnce('order', { delay: '1d' }, NOOP);
    const stale = `ifVersion=${await versionOf('order')}`;
    await admin.tasks.scheduleTask('order', MONTHLY, NOOP);
    const before = await admin.get('/order');

    expect(await statusOf('DELETE', `/order?${stale}`)).toBe(409);
    expect(await statusOf('POST', `/order/run?${stale}`)).toBe(409);
    expect(await statusOf('POST', `/order/run?wait&${stale}`)).toBe(409);
    expect(await statusOf('POST', `/order/backfill?from=2020-01-01&to=2020-12-31&${stale}`)).toBe(
      409,
    );
    expect(await admin.get('/order')).toEqual(before);
    expect(await statusOf('POST', `/order/run?wait&ifVersion=${before.version}`)).toBe(200);
    expect(await statusOf('DELETE', `/-?name=order&ifVersion=${before.version}`)).toBe(200);
  });

  it('keeps a hold that was set anew, or taken over', async () => {
    const scope = { handler: 'mail' };
    const first = await admin.scheduler.hold({ ...scope, reason: 'Deploy' });
    await admin.scheduler.release(scope);
    const second = await admin.scheduler.hold({ ...scope, reason: 'Spam' });
    const third = await admin.scheduler.hold({ ...scope, reason: 'Spam', by: 'ann' });

    await expect(admin.scheduler.release(scope, { ifVersion: first.version })).rejects.toThrow(
      '"ann" has set the hold of the handler "mail" anew meanwhile',
    );
    expect(await statusOf('DELETE', `/-/holds?handler=mail&ifVersion=${second.version}`)).toBe(409);
    expect(await statusOf('DELETE', `/-/holds?handler=mail&ifVersion=${third.version}`)).toBe(200);
    expect(await statusOf('DELETE', `/-/holds?handler=mail&ifVersion=${third.version}`)).toBe(404);
  });

  it('drops no backfill that has gained ticks', async () => {
    await admin.tasks.scheduleTask('invoice', MONTHLY, NOOP);
    await admin.scheduler.pauseTask('invoice');
    const queue = async (from: string, to: string) => {
      await admin.scheduler.backfill('invoice', { from, to });
      const { remaining, lastTick } = (await admin.get('/invoice')).backfill;
      return `/invoice/backfill?remaining=${remaining}&lastTick=${lastTick}`;
    };
    const spring = await queue('2020-03-01', '2020-05-31');
    await queue('2020-01-01', '2020-01-31');
    expect(await statusOf('DELETE', spring)).toBe(409);
    expect(await admin.scheduler.cancelBackfill('invoice')).toBe(4);

    const july = await queue('2020-07-01', '2020-07-31');
    expect(await statusOf('DELETE', spring)).toBe(409);
    expect((await admin.send('DELETE', july)).body).toEqual({ count: 1 });
  });

  it('leaves the tasks that failed later out of a bulk action', async () => {
    const fail = async (name: string) => {
      await admin.tasks.scheduleOnce(name, { delay: '20ms' }, { handler: 'throw', payload: 'no' });
      return (await waitFor(async () => (await admin.get(`/${name}`)).lastRun)).finishedAt;
    };
    const failedUntil = await fail('seen');
    await fail('unseen');
    const filter = { handler: 'throw', failedUntil: new Date(failedUntil) };
    const cancel = `/-/failed/cancel?handler=throw&failedUntil=${failedUntil}`;
    expect((await admin.send('POST', cancel)).body).toEqual({ count: 1 });
    expect(await admin.scheduler.retryFailed(filter)).toBe(0);
    expect((await admin.get('/unseen')).state).toBe('failed');
  });
});

describe('a condition that is not valid', () => {
  let admin: AdminApp;
  beforeAll(async () => {
    admin = await startAdmin();
  });

  it.each([
    ['POST', '/report/abort?fencingToken=', 'fencingToken is blank'],
    ['POST', '/report/abort?fencingToken=x', 'fencingToken must be a whole number'],
    ['POST', '/report/abort?scheduledAt=soon', 'scheduledAt must be a time'],
    ['POST', '/report/reset?ifVersion=', 'ifVersion must be a string that is not blank'],
    ['DELETE', '/-/holds?everything=true&ifVersion=%20', 'ifVersion must be a string'],
    ['DELETE', '/report/backfill?lastTick=', 'lastTick is blank'],
    ['DELETE', '/report/backfill?remaining=0', 'remaining must be a whole number'],
    ['POST', '/-/failed/cancel?failedUntil=', 'failedUntil is blank'],
  ])('is refused in %s %s', async (method, path, message) => {
    expect((await admin.send(method, path)).body).toMatchObject({
      statusCode: 400,
      message: expect.stringContaining(message),
    });
  });

  it('is refused in a call', async () => {
    const { scheduler } = admin;
    await expect(scheduler.abortRun('report', { fencingToken: null! })).rejects.toThrow(/got null/);
    await expect(scheduler.abortRun('report', { token: 1 } as object)).rejects.toThrow(
      /unknown key "token"/,
    );
    await expect(scheduler.resetSchedule('report', { version: 'a' } as object)).rejects.toThrow(
      /unknown key "version"/,
    );
    await expect(scheduler.cancelFailed({ failedUntil: new Date(NaN) })).rejects.toThrow(
      /failedUntil must be a valid Date/,
    );
  });
});
