import { describeEachDatabase } from '../support/databases.js';
import { throughProxy } from '../support/proxy.js';
import { deferred, waitFor } from '../support/wait.js';
import { crash, history, type NodeOptions, runDueAt, startNode } from './node.js';

const START = Date.UTC(2030, 0, 7);
const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const HOURLY = { cron: '0 * * * *', timeZone: 'UTC' };
const SCHEDULES = 'SELECT schedule FROM scheduler_task';

/** Nodes on one manual clock, whose job `bill` notes each call as `<minutes from START>#<attempt>`. */
async function billing(database, work: (run) => unknown = () => {}) {
  const options = await database.create();
  const calls: string[] = [];
  let now = START;
  const run = (given) => {
    calls.push(`${(given.scheduledAt.getTime() - START) / MINUTE}#${given.attempt}`);
    return work(given);
  };
  return {
    calls,
    at: (minutes: number) => void (now = START + minutes * MINUTE),
    start: (policy = {}, when: object = HOURLY, more: NodeOptions = {}) =>
      startNode(options, {
        clock: () => now,
        shutdownTimeout: 0,
        jobs: [{ name: 'bill', when, policy, run }],
        ...more,
      }),
  };
}

const statuses = async (node) => (await history(node)).map(({ status }) => status);

describeEachDatabase('a lost run whose node went by another policy', (database) => {
  const hangsOnce = () => {
    let count = 0;
    return () => (count++ === 0 ? deferred().promise : undefined);
  };

  it.each([{ overlap: 'allow' }, { jitter: '30m' }])(
    'is not repeated by a deploy that adds %j',
    async (policy) => {
      const { calls, at, start } = await billing(database, hangsOnce());
      const old = await start();
      at(60);
      void old.runNext();
      await waitFor(() => calls.length === 1);
      await crash(old);
      const next = await start(policy);
      at(100);
      await next.runDue();

      expect(calls).toEqual(['60#1']);
      expect(await statuses(next)).toEqual(['lost']);
    },
  );

  it('is not repeated where runDue had started it ahead of its jitter', async () => {
    const { calls, at, start } = await billing(database, () =>
      calls.length === 2 ? deferred().promise : undefined,
    );
    const first = await start({ jitter: '30m' });
    // This run's completion leaves a due time without the jitter.
    at(95);
    await first.runDue();
    at(120);
    void first.runDue();
    await waitFor(() => calls.length === 2);
    await crash(first);
    const next = await start({ jitter: '30m' });
    at(160);
    await next.runDue();

    expect(calls).toEqual(['60#1', '120#1']);
    expect(await statuses(next)).toEqual(['succeeded', 'lost']);
  });
});

describeEachDatabase('runNow while a retry waits', (database) => {
  it.each([
    ['succeeds', [60]],
    ['fails', [60, 61]],
  ])('leaves the tick its retry when the extra run %s', async (_, failing) => {
    const { calls, at, start } = await billing(database, ({ scheduledAt, attempt }) => {
      if (attempt === 1 && failing.includes((scheduledAt - START) / MINUTE)) throw new Error('no');
    });
    const node = await start({ retry: { attempts: 2, delay: '10m' } });
    at(60);
    await runDueAt(node);
    at(61);
    await node.controls.runNow('bill');
    await runDueAt(node);
    at(80);
    await runDueAt(node);

    expect(calls).toEqual(['60#1', '61#1', '60#2']);
  });
});

describeEachDatabase('a change during a run', (database) => {
  it('replays no tick of a pause that began and ended inside it', async () => {
    const hold = deferred();
    const { calls, at, start } = await billing(database, () => hold.promise);
    const node = await start({ overlap: 'wait', misfire: 'fire-all' }, HOURLY, { lease: '1d' });
    at(60);
    const running = node.runNext();
    await waitFor(() => calls.length === 1);
    await node.controls.pause('bill');
    at(190);
    await node.controls.resume('bill');
    hold.resolve();
    await running;
    await runDueAt(node);
    at(240);
    await runDueAt(node);

    expect(calls).toEqual(['60#1', '240#1']);
  });

  it('counts a new fixedDelay from the end of that run', async () => {
    const hold = deferred();
    const { calls, at, start } = await billing(database, () => hold.promise);
    const node = await start({}, { fixedDelay: '1m' }, { lease: '1d' });
    const running = node.runNext();
    await waitFor(() => calls.length === 1);
    node.jobs.bill.setSchedule({ fixedDelay: '10m' });
    await node.reconcile();
    at(30);
    hold.resolve();
    await running;

    expect(await node.nextDueAt()).toBe(START + 40 * MINUTE);
  });
});

describeEachDatabase("a pause of an overlap: 'allow' task", (database) => {
  const policy = { overlap: 'allow', retry: { attempts: 2, delay: '10m' } };
  const failsFirst = ({ attempt }) => {
    if (attempt === 1) throw new Error('no');
  };
  const bySql = (statement: string) => async (node) => {
    await node.dataSource.query(statement);
    await node.reconcile();
  };

  it.each([
    ['calls', (node) => node.controls.pause('bill'), (node) => node.controls.resume('bill')],
    [
      'the schedule table',
      bySql("INSERT INTO scheduler_schedule (name, enabled) VALUES ('bill', false)"),
      bySql('DELETE FROM scheduler_schedule'),
    ],
  ])('holds back the retries of its ticks, by %s', async (_, pause, resume) => {
    const { calls, at, start } = await billing(database, failsFirst);
    const node = await start(policy);
    at(60);
    await runDueAt(node);
    await pause(node);
    at(80);
    await runDueAt(node);
    expect(calls).toEqual(['60#1']);
    expect((await node.inspector.overview()).tasks.paused).toBe(1);
    expect((await node.inspector.listTasks({ state: 'paused' })).items).toHaveLength(1);

    await resume(node);
    await runDueAt(node);
    expect(calls).toEqual(['60#1', '60#2']);
  });

  it('lets runNow run, and holds back its retry', async () => {
    const { calls, at, start } = await billing(database, failsFirst);
    const node = await start(policy);
    await node.controls.pause('bill');
    await node.controls.runNow('bill');
    await runDueAt(node);
    at(20);
    await runDueAt(node);
    expect(calls).toEqual(['0#1']);

    await node.controls.resume('bill');
    await runDueAt(node);
    expect(calls).toEqual(['0#1', '0#2']);
  });
});

describeEachDatabase("a schedule of '-'", (database) => {
  it.each(['skip', 'allow'])('ends the retries under overlap %s', async (overlap) => {
    const { calls, at, start } = await billing(database, () => Promise.reject(new Error('no')));
    const node = await start({ overlap, retry: { attempts: 2, delay: '10m' } });
    at(60);
    await runDueAt(node);
    await node.controls.updateSchedule('bill', { cronExpression: '-' });
    at(80);
    await runDueAt(node);

    expect(calls).toEqual(['60#1']);
  });

  it.each(['skip', 'allow'])('lets a run end, with no retry, under overlap %s', async (overlap) => {
    const hold = deferred();
    const { calls, at, start } = await billing(database, () => hold.promise);
    const node = await start({ overlap, retry: { attempts: 2, delay: '10m' } });
    at(60);
    const running = node.runNext();
    await waitFor(() => calls.length === 1);
    await node.controls.updateSchedule('bill', { cronExpression: '-' });
    hold.reject(new Error('no'));
    await running;
    at(80);
    await runDueAt(node);

    expect([calls, await statuses(node)]).toEqual([['60#1'], ['failed']]);
  });
});

describeEachDatabase("an overlap: 'allow' task that became a one-off", (database) => {
  it('leaves no retry of its ticks behind', async () => {
    let [now, calls] = [START, 0];
    const run = () => Promise.reject(new Error(`call ${++calls}`));
    const policy = { overlap: 'allow', retry: { attempts: 2, delay: '10m' } } as const;
    const node = await startNode(await database.create(), {
      clock: () => now,
      handlers: [{ name: 'work', policy, run }],
    });
    await node.tasks.schedule({ name: 'a', when: { fixedRate: '1h' }, work: { handler: 'work' } });
    await runDueAt(node);
    await node.tasks.reschedule('a', new Date(START + 2 * HOUR));
    now += HOUR;
    await runDueAt(node);

    expect(calls).toBe(1);
  });
});

describeEachDatabase(
  'an outage that outlasts the heartbeats',
  (database) => {
    it("gives the node that declares a job's schedule a lease to come back", async () => {
      const direct = await database.create();
      const [first, second] = [await throughProxy(direct), await throughProxy(direct)];
      const declaring = (cron: string) => ({
        lease: '3s',
        jobs: [{ name: 'bill', when: cron, run: () => {} }],
      });
      await startNode(first.options, declaring('0 0 1 1 *'));
      const other = await startNode(second.options, declaring('0 0 1 7 *'));
      const admin = await startNode(direct, { runTasks: false });
      const stored = async () => (await admin.dataSource.query(SCHEDULES))[0].schedule;
      first.proxy.refuse();
      second.proxy.refuse();
      await waitFor(async () => (await admin.inspector.listNodes()).length === 1);
      second.proxy.restore();
      await waitFor(() => other.status().databaseReachable);
      await other.reconcile();

      expect(await stored()).toContain('0 0 1 1 *');
      await waitFor(async () => (await stored()).includes('0 0 1 7 *'));
    });
  },
  ['postgres', 'mariadb', 'mysql'],
);
