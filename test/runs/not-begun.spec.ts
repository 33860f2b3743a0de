import { Injectable } from '@nestjs/common';
import {
  DynamicTaskService,
  LockService,
  SchedulerLock,
  SchedulerService,
  TaskHandler,
} from 'nestjs-distributed-schedule';
import { setTimeout as sleep } from 'node:timers/promises';
import { dueNow, history, recorded, startNode } from '../engine/node.js';
import { bootNode } from '../nest/app.js';
import { describeEachDatabase } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';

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

  describe('when another node has recorded it as lost', () => {
    const HOUR = 3_600_000;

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
      const slow = await startNode(options, { ...shared, wrapRun });
      const other = await startNode(options, shared);
      await schedule?.(slow);
      time.now += HOUR;
      const running = slow.runNext();
      await reached.promise;
      time.now += 60_000;
      await other.runDue();
      expect(await history(other, { status: 'lost' })).toHaveLength(1);
      const comeBack = async () => {
        const [claim] = slow['worker'].runner.leases.all;
        await waitFor(() => claim.isGone);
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
  });
});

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
  },
  ['postgres', 'mariadb', 'mysql'],
);
