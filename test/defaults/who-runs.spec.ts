import { setTimeout as sleep } from 'node:timers/promises';
import { describeEachDatabase } from '../support/databases.js';
import { waitFor } from '../support/wait.js';
import {
  boot,
  call,
  history,
  SERVERS,
  stop,
  ticksRun,
  untilFurtherTicks,
  untilIdle,
} from './apps.js';
import { age, ago, aheadOfTick, daily, DAY, query } from './time.js';

jest.setTimeout(240_000);

const EVERY_SECOND = '* * * * * *';
const RARELY = '0 0 29 2 *';
const WORK = { handler: 'work' };
const HOLDING_BACK = /This process listens on no port/g;

describeEachDatabase(
  'who runs a job',
  (database) => {
    let overdue;
    let killed;
    let restart;

    /** A cluster that is down, and has an overdue job for each kind of process to declare. */
    async function leaveOverdueJobs() {
      const options = await database.create();
      const tick = ago(1000);
      const cron = daily(tick);
      const names = ['forCommand', 'forTest', 'forServer', 'forRunTasks', 'forWorker'];
      const jobs = Object.fromEntries(names.map((name) => [name, cron]));
      await stop(await boot(options, 'before', { jobs }));
      await age(options, DAY);
      const worker = await boot(options, 'worker', { kind: 'portless', jobs: { forWorker: cron } });
      return { options, tick, cron, worker };
    }

    async function killAndDeploy() {
      const options = await database.create();
      const cron = daily(ago(60_000));
      // The dead node counts as live for some ticks of its cron.
      const config = { options: { lease: '15s' }, jobs: { report: '*/5 * * * * *' } };
      await (await boot(options, 'killed', config)).kill();
      return { cron, next: await boot(options, 'next release', { jobs: { report: cron } }) };
    }

    async function restartWorkerAcrossTick() {
      const bootWorker = (options, tick) =>
        boot(options, 'worker', { kind: 'portless', jobs: { report: daily(tick) } });
      const { options, web, tick } = await aheadOfTick(async (tick) => {
        const options = await database.create();
        const worker = await bootWorker(options, tick);
        // The two meet as briefly as they can: the worker is gone before the web role listens.
        const jobs = { report: '-', marker: RARELY };
        const web = await boot(options, 'web', { kind: 'starting', jobs });
        await stop(worker);
        await web.request('listen');
        return { options, web };
      });
      await waitFor(() => Date.now() > tick, 'the tick to pass', 120_000);
      // The web role must have looked at its jobs while it was alone, and it finds this row when it does.
      await query(
        options,
        "INSERT INTO scheduler_schedule (name, enabled) VALUES ('marker', false)",
      );
      await web.waitForOutput('"marker" is paused');
      return { web, tick, worker: await bootWorker(options, tick) };
    }

    // Each of these has ten seconds or more to wait, which pass during the other tests.
    beforeAll(async () => {
      [overdue, killed, restart] = await Promise.all([
        leaveOverdueJobs(),
        killAndDeploy(),
        restartWorkerAcrossTick(),
      ]);
    });

    afterAll(() =>
      Promise.all(
        [overdue?.worker, killed?.next, restart?.web, restart?.worker].map((app) => app?.kill()),
      ),
    );

    describe('a script beside a live server', () => {
      it('takes nothing, says so once, and loses no run when it calls process.exit', async () => {
        const options = await database.create();
        const jobs = { sync: EVERY_SECOND };
        const server = await boot(options, 'server', { jobs });
        const config = { kind: 'portless', jobs, holds: ['sync', 'mail'] };
        const script = await boot(options, 'script', config);

        await call(script, 'scheduleOnce', 'mail', { delay: 0 }, WORK);
        await waitFor(() => ticksRun([server, script], 'mail').length > 0);
        expect(script.messages).toEqual([]);
        await untilFurtherTicks(server, 'sync', 2);
        await script.send('exit');
        await script.exited;
        await untilFurtherTicks(server, 'sync', 1);

        expect(script.messages).toEqual([]);
        expect(script.output.match(HOLDING_BACK)).toHaveLength(1);
        expect(server.output).not.toMatch(HOLDING_BACK);
        expect(ticksRun([server], 'mail')).toHaveLength(1);
        expect((await call(server, 'listRuns', { status: 'lost' })).items).toEqual([]);
      });
    });

    describe('a web role with "-" and a worker', () => {
      it.each([
        ['web', 'worker'],
        ['worker', 'web'],
      ])('leave the job to the worker when the %s boots before the %s', async (...order) => {
        const options = await database.create();
        const roles = {
          web: { jobs: { sync: '-' } },
          worker: { kind: 'portless', jobs: { sync: EVERY_SECOND } },
        };
        const apps = {};
        for (const role of order) apps[role] = await boot(options, role, roles[role]);

        await untilFurtherTicks(apps['worker'], 'sync', 3);
        expect(apps['web'].messages).toEqual([]);
      });
    });

    describe("the process's zone", () => {
      it('gives way after one boot in another zone, for a @Cron and for a task that each boot schedules', async () => {
        const options = await database.create();
        const config = {
          jobs: { job: '0 0 * * *' },
          atBoot: [['scheduleTask', 'task', '0 0 * * *', WORK]],
        };
        await stop(await boot(options, 'laptop', { ...config, timeZone: 'America/Los_Angeles' }));
        const app = await boot(options, 'server', { ...config, timeZone: 'Europe/Berlin' });

        for (const name of ['job', 'task']) {
          await waitFor(async () => {
            const next = new Date((await call(app, 'getTask', name)).nextRunAt);
            return next.toLocaleTimeString('en-GB', { timeZone: 'Europe/Berlin' }) === '00:00:00';
          }, `the ${name} to be due at midnight in Berlin`);
        }
      });
    });

    describe('an overdue job while no server is up', () => {
      it.each([
        ['a half-second command', 'forCommand', 'portless'],
        ['an e2e test', 'forTest', 'e2e'],
      ])('is not taken by %s, which ends by itself', async (label, name, kind) => {
        const { options, cron, tick } = overdue;
        const app = await boot(options, label, { kind, jobs: { [name]: cron } });
        await sleep(500);
        const { nextRunAt } = await call(app, 'getTask', name);
        await stop(app);

        expect(app.messages).toEqual([]);
        expect(Date.parse(nextRunAt)).toBe(tick);
      });

      it.each([
        ['a server that calls app.listen', 'forServer', {}],
        [
          'a worker with runTasks: true',
          'forRunTasks',
          { kind: 'portless', options: { runTasks: true } },
        ],
      ])('is taken at once by %s', async (label, name, config) => {
        const { options, cron, tick } = overdue;
        const marker = `after ${name}`;
        const jobs = { [name]: cron, [marker]: RARELY };
        const app = await boot(options, label, { ...config, jobs });

        // Jobs are claimed in the order of their due times, unless one is held back.
        await call(app, 'runAndWait', marker);
        expect(await history(app, name)).toMatchObject([{ tick }]);
        await stop(app);
        expect(ticksRun([app], name)).toEqual([tick]);
        expect(app.output).not.toMatch(HOLDING_BACK);
      });

      it('is taken by a worker without a port after its first 10 s', async () => {
        const { worker, tick } = overdue;
        await untilIdle(worker, 'forWorker');

        expect(worker.messages).toMatchObject([{ name: 'forWorker', tick }]);
        // A timer may fire a moment early.
        expect(worker.messages[0].sinceBoot).toBeGreaterThan(9900);
        expect(worker.output.match(HOLDING_BACK)).toHaveLength(1);
      });
    });

    describe('a tick that falls into the restart of a worker', () => {
      it('runs on the worker, although a web role with "-" was alone meanwhile', async () => {
        const { web, worker, tick } = restart;
        await untilIdle(worker, 'report');

        expect(await history(worker, 'report')).toEqual([{ status: 'succeeded', tick }]);
        expect(ticksRun([worker], 'report')).toEqual([tick]);
        expect(web.messages).toEqual([]);
      });
    });

    describe('a release that makes a frequent job daily, after the only node was killed', () => {
      it('runs no more than the one tick that is owed', async () => {
        const { next, cron } = killed;
        await waitFor(async () => (await call(next, 'getTask', 'report')).schedule.cron === cron);
        await untilIdle(next, 'report');

        expect(ticksRun([next], 'report').length).toBeLessThanOrEqual(1);
      });
    });
  },
  [...SERVERS],
);

describeEachDatabase('a node with runTasks: false that still has the old cron', (database) => {
  it('does not keep the only worker from running the new one', async () => {
    const options = await database.create();
    const web = await boot(options, 'web', {
      options: { runTasks: false },
      jobs: { sync: RARELY },
    });
    const config = { kind: 'portless', jobs: { sync: EVERY_SECOND } };
    const worker = await boot(options, 'worker', config);

    await untilFurtherTicks(worker, 'sync', 2);
    expect((await call(web, 'getTask', 'sync')).schedule.cron).toBe(EVERY_SECOND);
    expect(web.messages).toEqual([]);
  });
});
