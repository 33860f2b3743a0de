import { describeEachDatabase } from '../support/databases.js';
import { throughProxy } from '../support/proxy.js';
import { waitFor } from '../support/wait.js';
import { history, type Node, recorded, runDueAt, slowNextClockReading, startNode } from './node.js';

const START = Date.UTC(2030, 0, 7);
const HOUR = 3_600_000;
const HOURLY = { cron: '0 * * * *', timeZone: 'UTC' };
const HALF_PAST = { cron: '30 * * * *', timeZone: 'UTC' };

describeEachDatabase('a job that several nodes add', (database) => {
  async function cluster() {
    const options = await database.create();
    const runs: string[] = [];
    let now = START;
    return {
      runs,
      start: (nodeId: string, more = {}) =>
        startNode(options, { nodeId, clock: () => now, ...more }),
      add: (node: Node, more = {}) =>
        node.addCronJob({
          name: 'bill',
          when: HOURLY,
          run: ({ scheduledAt }) =>
            runs.push(`${node.settings.nodeId}@${(scheduledAt.getTime() - START) / HOUR}`),
          ...more,
        }),
      /** Stores what the nodes have changed, moves the clock, and lets them run in turn. */
      async runAt(hours: number, ...nodes: Node[]) {
        for (const node of nodes) await node.reconcile();
        now = START + hours * HOUR;
        for (const node of nodes) await runDueAt(node);
      },
      setTime: (hours: number) => void (now = START + hours * HOUR),
    };
  }

  it('runs while any of them has it started, and never on one that did not add it', async () => {
    const { start, add, runAt, runs } = await cluster();
    const [a, b, other] = [await start('a'), await start('b'), await start('other')];
    const [onA, onB] = [add(a), add(b)];
    await runAt(1, other, a, b);
    onA.stop();
    await runAt(2, other, a, b);
    onB.stop();
    await runAt(4.5, other, a, b);
    onA.start();
    await runAt(4.6, other, a, b);
    await runAt(5, other, b, a);
    expect(runs).toEqual(['a@1', 'b@2', 'a@5']);
    expect((await history(a)).map(({ status }) => status)).toEqual(Array(3).fill('succeeded'));
  });

  it('takes the schedule that was added or set last, which a start does not change', async () => {
    const { start, add, runAt, runs } = await cluster();
    const [a, b] = [await start('a'), await start('b')];
    const onA = add(a, { stopped: true });
    await a.reconcile();
    add(b, { when: HALF_PAST });
    await b.reconcile();
    onA.start();
    await runAt(1, a, b);
    expect(onA.nextDates(1)).toEqual([new Date(START + 1.5 * HOUR)]);
    onA.setSchedule(HOURLY);
    await runAt(2, a, b);
    expect(runs).toEqual(['a@0.5', 'a@2']);
  });

  it('keeps a schedule that was set after a slow boot added its own', async () => {
    const { start, add, runAt, setTime, runs } = await cluster();
    const [a, b] = [await start('a'), await start('b')];
    const onA = add(a);
    await a.reconcile();
    const stalled = jest.spyOn(b['cluster'].added, 'store').mockResolvedValue(undefined);
    add(b);
    setTime(0.1);
    onA.setSchedule(HALF_PAST);
    await a.reconcile();
    stalled.mockRestore();
    await runAt(0.9, a, b);
    expect(runs).toEqual(['a@0.5']);
  });

  it('takes a schedule that is set after one from a node which knew the time only roughly', async () => {
    const options = await database.create();
    const job = { name: 'bill', when: HOURLY, run: () => {} };
    slowNextClockReading(60_000);
    await startNode(options, { cronJobs: [job] });
    const node = await startNode(options);
    node.addCronJob({ ...job, when: HALF_PAST });
    await node.reconcile();
    expect(await node.inspector.getTask('bill')).toMatchObject({ schedule: HALF_PAST });
  });

  it("keeps a server's schedule against the boot of a guest, until that stays", async () => {
    const { start, add, runAt, runs } = await cluster();
    const server = await start('server');
    add(server);
    await server.reconcile();
    const guest = await start('guest', {
      mayBeGuest: true,
      cronJobs: [{ name: 'bill', when: HALF_PAST, run: () => {} }],
    });
    guest['runtime'].guest.stop();
    await runAt(1, server, guest);
    guest.endGuest();
    await runAt(1.5, server, guest);
    expect(runs).toEqual(['server@1', 'server@1.5']);
  });

  it('keeps a due tick through a reload, and is removed if none follows', async () => {
    const { start, add, runAt, setTime, runs } = await cluster();
    const a = await start('a');
    const first = add(a);
    await a.reconcile();
    setTime(1);
    first.remove();
    await runAt(1, a);
    expect(runs).toEqual([]);
    const second = add(a);
    await runAt(1, a);
    expect(runs).toEqual(['a@1']);

    setTime(2);
    second.remove();
    await runAt(2.1, a);
    await a.reconcile();
    expect(await a.inspector.getTask('bill')).toBeNull();
  });

  it('follows a stop or delete once the node that did not hear of it has gone', async () => {
    const { start, add, runAt, setTime, runs } = await cluster();
    const [old, next] = [await start('old'), await start('next')];
    const [, stopped, , deleted] = ['bill', 'other'].flatMap((name) => [
      add(old, { name }),
      add(next, { name }),
    ]);
    await runAt(0, old, next);
    stopped.stop();
    deleted.remove();
    await next.reconcile();
    await old.close();
    await next.refresh();
    setTime(1.5);
    await next.refresh();
    stopped.start();
    await runAt(1.6, next);

    expect(runs).toEqual([]);
    expect(await next.inspector.getTask('other')).toBeNull();
  });

  it('has no tick from the time between a delete and an add, if the other node has gone', async () => {
    const { start, add, runAt, setTime, runs } = await cluster();
    const [old, next] = [await start('old'), await start('next')];
    add(old);
    const deleted = add(next);
    await runAt(0, old, next);
    deleted.remove();
    await next.reconcile();
    await old.close();
    setTime(1.1);
    add(next, { when: HALF_PAST });
    await runAt(1.2, next);
    await runAt(1.5, next);

    expect(runs).toEqual(['next@1.5']);
  });

  it('runs a Date once although it deletes itself, and a slow boot adds it afterwards', async () => {
    const { start, add, runAt } = await cluster();
    const [a, b] = [await start('a'), await start('b')];
    const when = new Date(START + HOUR);
    const onA = add(a, { when, run: () => onA.remove() });
    const stalled = jest.spyOn(b['cluster'].added, 'store').mockResolvedValue(undefined);
    add(b, { when });
    await runAt(1, a);
    stalled.mockRestore();
    await runAt(1.1, a, b);
    expect(await history(a)).toMatchObject([{ node: 'a', status: 'succeeded' }]);
  });

  it('records a Date that has passed during a restart, and cannot be started again', async () => {
    const { start, add, setTime } = await cluster();
    const when = new Date(START + HOUR);
    const a = await start('a');
    add(a, { when });
    await a.close();
    setTime(2);
    const b = await start('b');
    add(b, { when, stopped: true });
    await b.reconcile();
    expect(await history(b)).toMatchObject([{ status: 'skipped', scheduledAt: when }]);
  });

  it('is removed by a delete from its own run, also during a shutdown', async () => {
    const { start, add, runAt, setTime } = await cluster();
    const a = await start('a');
    const onA = add(a, { run: () => (void a.stop(), onA.remove()) });
    await runAt(1, a);
    await a.close();
    setTime(2);
    expect(await (await start('b')).inspector.getTask('bill')).toBeNull();
  });

  it('cannot be cancelled while a live node has it, which would store it again', async () => {
    const { start, add, runAt } = await cluster();
    const [a, b] = [await start('a'), await start('b')];
    add(a);
    await runAt(0, a, b);
    for (const node of [a, b]) {
      await expect(node.tasks.cancel('bill')).rejects.toThrow(/addCronJob.*deleteCronJob/);
    }
    await a.close();
    expect(await b.tasks.cancel('bill')).toBe(true);
  });

  it('is removed by the last delete, and not by a shutdown', async () => {
    const { start, add, runAt, runs } = await cluster();
    const [a, b, c] = [await start('a'), await start('b'), await start('c')];
    const [onA, onB, onC] = [add(a), add(b), add(c)];
    await runAt(0, a, b, c);
    onA.remove();
    await runAt(1, a, b, c);
    await c.stop();
    onC.stop();
    onC.remove();
    await c.close();
    expect(runs).toEqual(['b@1']);
    onB.remove();
    await b.reconcile();
    expect(await a.inspector.getTask('bill')).toBeNull();
  });

  it('runs a tick of its downtime once, also if the next node starts it after adding it', async () => {
    const { start, add, runAt, setTime, runs } = await cluster();
    const a = await start('a');
    const onA = add(a);
    await a.stop();
    onA.stop();
    onA.remove();
    await a.close();
    setTime(3.5);
    const b = await start('b');
    const onB = add(b, { stopped: true });
    await runAt(3.6, b);
    expect(runs).toEqual([]);
    onB.start();
    await runAt(3.7, b);
    expect(runs).toEqual(['b@3']);
  });

  it.each([
    ['soon', 1.05, ['worker@1']],
    ['much later', 1.5, []],
  ])(
    'is started by a worker that comes back %s, beside a node that never starts it',
    async (_, back, expected) => {
      const { start, add, runAt, setTime, runs } = await cluster();
      const gone = await start('worker');
      add(gone);
      await gone.close();
      setTime(0.95);
      const web = await start('web');
      add(web, { stopped: true });
      await runAt(back, web);
      const worker = await start('worker');
      add(worker);
      await runAt(back, web, worker);
      expect(runs).toEqual(expected);
    },
  );

  it('keeps its schedule when a node that runs no tasks boots with another', async () => {
    const { start, add, runAt, runs } = await cluster();
    const worker = await start('worker');
    add(worker);
    await worker.reconcile();
    const cronJobs = [{ name: 'bill', when: HALF_PAST, run: () => {} }];
    const web = await start('web', { runTasks: false, cronJobs });
    await runAt(1, worker);
    add(web, { when: HALF_PAST });
    await web.reconcile();
    await runAt(1.5, worker);
    expect(runs).toEqual(['worker@1', 'worker@1.5']);
  });

  it('keeps a due tick across a delete and an add with another time', async () => {
    const { start, add, runAt, setTime, runs } = await cluster();
    const a = await start('a');
    const onA = add(a);
    await a.reconcile();
    setTime(1.1);
    onA.remove();
    add(a, { when: HALF_PAST });
    await runAt(1.2, a);
    await runAt(1.5, a);
    expect(runs).toEqual(['a@1', 'a@1.5']);
  });

  it('runs a Date once', async () => {
    const { start, add, runAt, runs } = await cluster();
    const [a, b] = [await start('a'), await start('b')];
    const when = new Date(START + HOUR);
    const [onA, onB] = [add(a, { when }), add(b, { when })];
    await runAt(1, a, b);
    onA.remove();
    onB.stop();
    await runAt(2, a, b);
    onB.start();
    await runAt(3, a, b);
    expect(runs).toEqual(['a@1']);
  });

  it('follows a row that the schedule table has before the job is added', async () => {
    const { start, add, runAt, runs } = await cluster();
    const a = await start('a');
    await a.dataSource.query(
      "INSERT INTO scheduler_schedule (name, cron_expression) VALUES ('bill', '30 * * * *')",
    );
    add(a);
    await runAt(1, a);
    expect(runs).toEqual(['a@0.5']);
  });

  it('waits while another node declares its name, and then takes the row with its due tick', async () => {
    const { start, add, runAt, setTime, runs } = await cluster();
    const jobs = [{ name: 'bill', when: HOURLY, run: () => runs.push('declared') }];
    const [old, a] = [await start('old', { jobs }), await start('a')];
    add(a);
    await runAt(1, a, old);
    setTime(2);
    await old.close();
    await runAt(2, a);
    expect(a.logs.filter((line) => !line.startsWith('log'))).toEqual([
      expect.stringMatching(/^warn.*"bill".*while another node declares/),
    ]);

    const rolledBack = await start('old', { jobs });
    await runAt(3, a, rolledBack);
    await rolledBack.close();
    await runAt(4, a);
    expect(runs).toEqual(['declared', 'a@2', 'declared', 'a@4']);
  });

  it('is no orphan while a node has it stopped, and is pruned when that node has gone', async () => {
    const { start, add, setTime } = await cluster();
    const [a, b] = [await start('a'), await start('b')];
    add(a, { stopped: true });
    const tidyAt = async (days: number, ...nodes: Node[]) => {
      setTime(days * 24);
      for (const node of nodes) await node.refresh();
    };
    for (const days of [0, 1, 10]) await tidyAt(days, a, b);
    expect((await b.inspector.getTask('bill')).state).toBe('off');
    await a.close();
    for (const days of [11, 20]) await tidyAt(days, b);
    expect(await b.inspector.getTask('bill')).toBeNull();
  });

  it('counts as lost when its Date passes, if its only node came and went between two rounds of upkeep', async () => {
    const { start, add, setTime } = await cluster();
    const b = await start('b');
    await b.refresh();
    const a = await start('a');
    add(a, { when: new Date(START + HOUR) });
    await a.close();
    setTime(2);
    await b.refresh();
    expect(await history(b)).toMatchObject([{ name: 'bill', status: 'lost' }]);
  });
});

describeEachDatabase(
  'calls on an added job that cannot be stored yet',
  (database) => {
    it('are stored when the database answers again', async () => {
      const { proxy, options } = await throughProxy(await database.create());
      const node = await startNode(options);
      proxy.refuse();
      node.addCronJob({ name: 'soon', when: new Date(Date.now() + 20), run: () => {} });
      await waitFor(() => !node.status().databaseReachable);
      proxy.restore();
      await waitFor(() => node.status().databaseReachable);
      expect(await recorded(node, { name: 'soon' })).toMatchObject([{ status: 'succeeded' }]);
    });

    it('take effect here at once: a claim that comes before the stop is stored is put back', async () => {
      let now = START;
      const node = await startNode(await database.create(), { clock: () => now });
      const run = jest.fn();
      const job = node.addCronJob({ name: 'bill', when: HOURLY, run });
      await node.reconcile();
      now += HOUR;
      // The app stops the job between the claim and its reply.
      const { dialect } = node['runtime'].store;
      const claim = dialect.claim.bind(dialect);
      const spy = jest.spyOn(dialect, 'claim').mockImplementationOnce(async (...values) => {
        const claimed = await claim(...values);
        job.stop();
        return claimed;
      });
      await runDueAt(node);
      expect(spy).toHaveBeenCalled();
      spy.mockRestore();
      expect(run).not.toHaveBeenCalled();
      job.start();
      await runDueAt(node);
      expect(run).toHaveBeenCalledTimes(1);
    });
  },
  ['postgres', 'mariadb', 'mysql'],
);
