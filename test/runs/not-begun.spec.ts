import { Injectable } from '@nestjs/common';
import {
  DynamicTaskService,
  LockService,
  SchedulerLock,
  SchedulerService,
  TaskHandler,
} from 'nestjs-distributed-schedule';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { dueNow, history, recorded, runDueAt, startNode } from '../engine/node.js';
import { bootNode } from '../nest/app.js';
import { describeEachDatabase } from '../support/databases.js';
import { throughProxy } from '../support/proxy.js';
import { deferred, waitFor } from '../support/wait.js';

const HOUR = 3_600_000;
// A renewal between a jump of the test's clock and the reaper would keep the lease from ending.
const NO_RENEWALS = { lease: '10m', refreshInterval: '1h' };
const PAST_LEASE = 11 * 60_000;
const leasesOf = (node) => node.worker.leases;
const schemaOf = (validate) => ({ '~standard': { validate } });

describeEachDatabase('a task whose handler has not begun', (database) => {
  it('waits for the @SchedulerLock of its handler, and uses no attempt', async () => {
    const calls: string[] = [];
    @Injectable()
    class Payouts {
      @TaskHandler('pay')
      @SchedulerLock({ name: 'ledger' })
      async pay(id, { attempt }) {
        calls.push(`${id} begins attempt ${attempt}`);
        await sleep(20);
        calls.push(`${id} ends`);
      }
    }
    const app = await bootNode(await database.create(), { providers: [Payouts] });
    const scheduler = app.get(SchedulerService);
    let claims = 0;
    scheduler.events.on('started', () => claims++);
    const ids = [1, 2, 3, 4, 5];
    await app.get(LockService).withLock('ledger', async () => {
      await app.get(DynamicTaskService).scheduleMany(ids.map((id) => dueNow(`${id}`, 'pay', id)));
      await waitFor(() => claims > ids.length);
    });
    await waitFor(async () => (await scheduler.listTasks({ state: 'done' })).items.length === 5);

    const order = calls.filter((_, index) => index % 2 === 0).map((call) => parseInt(call));
    expect(order.toSorted((a, b) => a - b)).toEqual(ids);
    expect(calls).toEqual(order.flatMap((id) => [`${id} begins attempt 1`, `${id} ends`]));
    expect((await scheduler.listRuns()).items.map(({ status }) => status)).toEqual(
      ids.map(() => 'succeeded'),
    );
  });

  it.each([
    ['its own retry', { retry: { attempts: 2, delay: 0 } }],
    ['no option', {}],
  ])('is tried again when its schema throws, with %s', async (_, policy) => {
    const validate = jest
      .fn(async (value) => ({ value }))
      .mockRejectedValueOnce(new Error('the price list is away'));
    const run = jest.fn();
    const options = await database.create();
    await (await startNode(options)).tasks.schedule(dueNow('task', 'work', 7));
    const node = await startNode(options, {
      handlers: [{ name: 'work', policy, schema: schemaOf(validate), run }],
    });

    expect(await recorded(node, {}, 2)).toMatchObject([
      { status: 'failed', error: { message: 'the price list is away' } },
      { status: 'succeeded', attempt: 2 },
    ]);
    expect(run.mock.calls).toEqual([[7, expect.anything()]]);
  });

  it('is not called once its schema has outlasted lockAtMostFor and the retry has run', async () => {
    const answer = deferred();
    const validate = jest.fn(async (value) => ({ value })).mockReturnValueOnce(answer.promise);
    const attempts: number[] = [];
    const run = (_, { attempt }) => attempts.push(attempt);
    const options = await database.create();
    await (await startNode(options)).tasks.schedule(dueNow('task'));
    const node = await startNode(options, {
      handlers: [{ name: 'work', policy: { lockAtMostFor: 500 }, schema: schemaOf(validate), run }],
    });
    await recorded(node, { status: 'succeeded' });
    answer.resolve({ value: undefined });
    await setImmediate();

    expect(attempts).toEqual([2]);
  });

  it('is put back when a shutdown ends the wait of its wrapRun', async () => {
    const options = await database.create();
    const waiting = deferred();
    const work = { handlers: [{ name: 'work', policy: { recover: false }, run: jest.fn() }] };
    const wrapRun = ({ signal }, next) => (
      waiting.resolve(),
      sleep(HOUR, undefined, { signal }).then(next)
    );
    const node = await startNode(options, { ...work, wrapRun, shutdownTimeout: '2s' });
    await node.tasks.schedule(dueNow('task'));
    await waiting.promise;
    await node.close();

    expect(await recorded(await startNode(options, work), {})).toMatchObject([
      { status: 'succeeded', attempt: 1 },
    ]);
  });

  describe('when another node has recorded it as lost', () => {
    /** Holds a node's run before its handler, lets the lease end, and has a second node find that. */
    async function loseBeforeHandler(work, schedule?) {
      const options = await database.create();
      const time = { now: Date.UTC(2030, 0, 7) };
      const [reached, resume] = [deferred(), deferred()];
      const ticks: string[] = [];
      const run = ({ scheduledAt, attempt }) =>
        ticks.push(`${scheduledAt.getUTCHours()}h attempt ${attempt}`);
      const shared = { ...work(run), clock: () => time.now };
      const wrapRun = async (_, next) => (reached.resolve(), await resume.promise, next());
      const slow = await startNode(options, { ...shared, ...NO_RENEWALS, wrapRun });
      const other = await startNode(options, shared);
      await schedule?.(slow);
      time.now += HOUR;
      const running = slow.runNext();
      await reached.promise;
      time.now += PAST_LEASE;
      await other.runDue();
      expect(await history(other, { status: 'lost' })).toHaveLength(1);
      const comeBack = async () => {
        await leasesOf(slow).renew();
        resume.resolve();
        await running;
        await other.runDue();
        return (await history(other)).map(({ status }) => status);
      };
      return { time, other, ticks, comeBack };
    }

    const job = (policy) => (run) => ({
      jobs: [{ name: 'job', when: { cron: '0 * * * *', timeZone: 'UTC' }, policy, run }],
    });
    const handler = (policy) => (run) => ({
      handlers: [{ name: 'work', policy, run: (_, given) => run(given) }],
    });
    const oneOff = (node) => node.tasks.schedule({ ...dueNow('job'), when: { delay: '1h' } });

    it.each([
      ['a job', job({}), undefined],
      ['a job whose runs may overlap', job({ overlap: 'allow' }), undefined],
      ['a one-off without recovery', handler({ recover: false }), oneOff],
    ])('is put back, for %s', async (_, work, schedule) => {
      const { other, ticks, comeBack } = await loseBeforeHandler(work, schedule);

      expect(await comeBack()).toEqual(['succeeded']);
      expect(ticks).toEqual(['1h attempt 1']);
      expect((await other.inspector.problems()).problems).toEqual([]);
    });

    it('is put back after a later tick has run', async () => {
      const { time, other, ticks, comeBack } = await loseBeforeHandler(job({}));
      time.now += HOUR;
      await other.runDue();

      expect(await comeBack()).toEqual(['succeeded', 'succeeded']);
      expect(ticks).toEqual(['2h attempt 1', '1h attempt 1']);
    });

    it('waits out the fixedDelay of a later run', async () => {
      const when = { fixedDelay: '1h', initialDelay: '1h' };
      const { time, other, ticks, comeBack } = await loseBeforeHandler((run) => ({
        jobs: [{ name: 'job', when, policy: {}, run }],
      }));
      time.now += HOUR;
      await other.runDue();
      await comeBack();
      expect(ticks).toEqual(['2h attempt 1']);

      time.now += HOUR;
      await other.runDue();
      expect(ticks).toEqual(['2h attempt 1', '1h attempt 1']);
    });

    it.each(['before', 'after'])(
      'does not have runNow wait out that fixedDelay, if that comes %s the put-back',
      async (order) => {
        const when = { fixedDelay: '1h', initialDelay: '1h' };
        const { time, other, ticks, comeBack } = await loseBeforeHandler((run) => ({
          jobs: [{ name: 'job', when, policy: {}, run }],
        }));
        time.now += HOUR;
        await other.runDue();
        if (order === 'after') await comeBack();
        await other.controls.runNow('job');
        await (order === 'after' ? other.runDue() : comeBack());

        expect(ticks).toEqual(['2h attempt 1', '1h attempt 1', '2h attempt 1']);
      },
    );

    it("is missed if it is too late for misfire: 'skip'", async () => {
      const { ticks, comeBack } = await loseBeforeHandler(
        job({ misfire: 'skip', misfireThreshold: '10s' }),
      );

      expect(await comeBack()).toEqual(['missed']);
      expect(ticks).toEqual([]);
    });

    it.each([
      ['a job', job({ recover: true }), undefined],
      ['a one-off', handler({}), oneOff],
    ])('does not run again where %s has been recovered', async (_, work, schedule) => {
      const { other, ticks, comeBack } = await loseBeforeHandler(work, schedule);
      await other.runDue();

      expect(await comeBack()).toEqual(['lost', 'succeeded']);
      expect(ticks).toEqual(['1h attempt 2']);
    });

    it.each([
      [
        'turned off',
        (node) => node.controls.updateSchedule('job', { cronExpression: '-' }),
        job({}),
      ],
      ['cancelled', (node) => node.tasks.cancel('job'), handler({ recover: false }), oneOff],
    ])('does not run once it is %s', async (_, change, work, ...schedule) => {
      const { other, ticks, comeBack } = await loseBeforeHandler(work, schedule[0]);
      await change(other);

      expect(await comeBack()).toEqual(['lost']);
      expect(ticks).toEqual([]);
    });

    it('has its tick recorded when it is turned off after it was put back', async () => {
      const { other, comeBack } = await loseBeforeHandler(job({}));
      await other.controls.pause('job');
      expect(await comeBack()).toEqual([]);
      await other.controls.updateSchedule('job', { cronExpression: '-' });

      expect(await history(other)).toMatchObject([{ status: 'skipped' }]);
    });

    describe('with the fence of another row of its task, as one claim took both', () => {
      /** Two nodes with a job whose ticks of 1h and 2h are due. `hold` keeps a run of the first from its handler. */
      async function twoTicksDue(policy, hold, run) {
        const options = await database.create();
        const time = { now: Date.UTC(2030, 0, 7) };
        const resume = deferred();
        const work = job({ overlap: 'allow', misfire: 'fire-all', ...policy })(run);
        const shared = { ...work, clock: () => time.now };
        const wrapRun = async (given, next) => (hold(given) && (await resume.promise), next());
        const slow = await startNode(options, { ...shared, ...NO_RENEWALS, wrapRun });
        const other = await startNode(options, shared);
        time.now += 2 * HOUR;
        const loseBoth = async () => {
          const running = slow.runDue();
          const leases = leasesOf(slow);
          await waitFor(() => leases.all.filter(({ isRunning }) => isRunning).length === 2);
          time.now += PAST_LEASE;
          await other.runDue();
          await leases.renew();
          resume.resolve();
          await running;
          await other.runDue();
          const runs = await history(other);
          return runs.map((run) => `${run.scheduledAt.getUTCHours()}h ${run.status}`).sort();
        };
        return { time, other, resume, loseBoth };
      }

      it('does not run again where it has been recovered', async () => {
        const { loseBoth } = await twoTicksDue({ recover: true }, () => true, jest.fn());

        expect(await loseBoth()).toEqual(['1h lost', '1h succeeded', '2h lost', '2h succeeded']);
      });

      it.each([1, 2])('removes only its own record, for the tick of %dh', async (hour) => {
        const isHeld = ({ scheduledAt }) => scheduledAt.getUTCHours() === hour;
        const policy = { retry: { attempts: 2, delay: '1s' } };
        const { time, other, resume, loseBoth } = await twoTicksDue(policy, isHeld, (run) =>
          run.attempt === 1 ? Promise.reject(new Error('refused')) : resume.promise,
        );
        await other.runDue();
        time.now += 1000;

        expect(await loseBoth()).toEqual(
          ['1h failed', '2h failed', `${hour}h succeeded`, `${3 - hour}h lost`].sort(),
        );
      });
    });
  });
});

describeEachDatabase(
  'a tick that is put back with a lost reply',
  (database) => {
    it.each(['all', 'none'])(
      'is not put back again for the loss of a tick that was claimed with it, with history: %s',
      async (keep) => {
        const direct = await database.create();
        const { proxy, options } = await throughProxy(direct);
        const time = { now: Date.UTC(2030, 0, 7) };
        const [resume, finish] = [deferred(), deferred()];
        const retried: number[] = [];
        const run = ({ scheduledAt, attempt }) => {
          if (attempt === 1) throw new Error('refused');
          retried.push(scheduledAt.getUTCHours());
          return scheduledAt.getUTCHours() === 2 && finish.promise;
        };
        const policy = { overlap: 'allow', misfire: 'fire-all', retry: { attempts: 2, delay: 1 } };
        const shared = {
          jobs: [{ name: 'job', when: { cron: '0 * * * *', timeZone: 'UTC' }, policy, run }],
          history: { keep },
          clock: () => time.now,
        };
        const wrapRun = async ({ scheduledAt }, next) => (
          scheduledAt.getUTCHours() === 1 && (await resume.promise),
          next()
        );
        const slow = await startNode(options, { ...shared, ...NO_RENEWALS, wrapRun });
        const other = await startNode(direct, shared);
        time.now += 2 * HOUR;
        await other.runDue();
        time.now += 1;
        const running = slow.runDue();
        await waitFor(() => retried.length === 1);
        // The reaper comes to the retry of 2h first, and this node to that of 1h.
        const held = leasesOf(slow).all.find(({ task }) => task.name.includes('T01:'));
        await other.dataSource.query(
          `UPDATE scheduler_task SET lease_until = lease_until + ${HOUR} WHERE name = '${held.task.name}'`,
        );
        time.now += PAST_LEASE;
        await other.runDue();
        held.safeUntil = 0;
        const lost = proxy.loseReply(/UPDATE/, 'cut');
        resume.resolve();
        await lost;
        await waitFor(() => !leasesOf(slow).all.includes(held));
        finish.resolve();
        await running;
        await other.runDue();

        expect(retried).toEqual([2, 1]);
      },
    );
  },
  ['postgres'],
);

describeEachDatabase(
  'a transactional task that gets no connection',
  (database) => {
    it('within its timeout comes again, and uses no attempt', async () => {
      const attempts: number[] = [];
      const policy = { transactional: true, timeout: 1000 };
      const run = (_, { attempt }) => attempts.push(attempt);
      const aborted = deferred();
      const options = await database.create();
      const node = await startNode(
        { ...options, poolSize: 2 },
        {
          handlers: [{ name: 'work', policy, run }],
          wrapRun: ({ signal }, next) => (
            signal.addEventListener('abort', () => aborted.resolve()),
            next()
          ),
        },
      );
      const runners = [1, 2].map(() => node.dataSource.createQueryRunner());
      for (const runner of runners) await runner.connect();
      await (await startNode(options, { runTasks: false })).tasks.schedule(dueNow('task'));
      await aborted.promise;
      for (const runner of runners) await runner.release();

      expect(await recorded(node, {})).toMatchObject([{ status: 'succeeded' }]);
      expect(attempts).toEqual([1]);
    });

    /** A node with an hourly job whose tick of 1h has been postponed. */
    async function postponeTick(more = {}) {
      const time = { now: Date.UTC(2030, 0, 7) };
      let aborted = deferred();
      const when = { cron: '0 * * * *', timeZone: 'UTC' };
      const policy = { transactional: true, timeout: 1000, ...more };
      const node = await startNode(
        { ...(await database.create()), poolSize: 2 },
        {
          jobs: [{ name: 'job', when, policy, run: () => {} }],
          clock: () => time.now,
          wrapRun: ({ signal }, next) => (
            signal.addEventListener('abort', () => aborted.resolve()),
            next()
          ),
        },
      );
      const postpone = async () => {
        aborted = deferred();
        const runners = [1, 2].map(() => node.dataSource.createQueryRunner());
        for (const runner of runners) await runner.connect();
        const running = node.runNext();
        await aborted.promise;
        for (const runner of runners) await runner.release();
        await running;
      };
      time.now += 2 * HOUR - 1;
      await postpone();
      return { time, node, postpone };
    }

    it('keeps its tick, and is not claimed in vain, when runNow comes during the backoff', async () => {
      const { time, node, postpone } = await postponeTick();
      await node.controls.runNow('job');
      await postpone();
      time.now += 1;
      expect(await node.runNext()).toBe(false);
      time.now += 1000;
      await runDueAt(node);

      const ticks = (await history(node)).map(({ scheduledAt }) => scheduledAt.toISOString());
      expect(ticks.map((tick) => tick.slice(11, 19))).toEqual(['01:00:00', '01:59:59', '02:00:00']);
    });

    it.each(['skip', 'allow'])(
      'has its tick recorded when it is turned off during the backoff, with overlap: %s',
      async (overlap) => {
        const { node } = await postponeTick({ overlap });
        await node.controls.updateSchedule('job', { cronExpression: '-' });

        expect(await history(node)).toMatchObject([
          { status: 'skipped', scheduledAt: new Date(Date.UTC(2030, 0, 7, 1)) },
        ]);
      },
    );
  },
  ['postgres', 'mariadb', 'mysql'],
);
