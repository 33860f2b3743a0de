import { DeclaredJobError } from '../../lib/support/errors.js';
import { describeEachDatabase } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';
import { dueNow, history, recorded, runDueAt, startNode } from './node.js';

const START = Date.UTC(2030, 0, 7);
const HOUR = 3_600_000;
const job = (when, more = {}) => ({ name: 'job', when, run: () => {}, ...more });

describeEachDatabase('a deploy', (database) => {
  async function cluster() {
    const options = await database.create();
    const time = { now: START };
    const boot = (more = {}) =>
      startNode(options, { clock: () => time.now, timeZone: 'UTC', ...more });
    return { time, boot };
  }

  it('moves no due time', async () => {
    const { time, boot } = await cluster();
    const jobs = [job({ fixedRate: '24h', initialDelay: '10h' })];
    await (await boot({ jobs })).close();
    time.now += 9 * HOUR;

    expect(await (await boot({ jobs })).nextDueAt()).toBe(START + 10 * HOUR);
  });

  it('keeps the stored schedule while a live node declares it, and then gives way', async () => {
    const { boot } = await cluster();
    const old = await boot({ jobs: [job('0 9 * * *')] });
    const next = await boot({ jobs: [job('0 11 * * *')] });
    await next.refresh();
    expect([await old.nextDueAt(), await next.nextDueAt()]).toEqual([START + 9 * HOUR, null]);

    await old.close();
    await next.refresh();
    expect(await next.nextDueAt()).toBe(START + 11 * HOUR);

    const restarted = await boot({ jobs: [job('0 9 * * *')] });
    await restarted.refresh();
    expect([await next.nextDueAt(), await restarted.nextDueAt()]).toEqual([
      START + 11 * HOUR,
      null,
    ]);
  });

  it('logs the schedule that holds once the boot has stored its own', async () => {
    const { boot } = await cluster();
    await (await boot({ jobs: [job('0 9 * * *')] })).close();
    const next = await boot({ jobs: [job('0 11 * * *')] });

    expect(next.logs.at(-1)).toBe('log: Job "job" runs once per cluster: "0 11 * * *" in UTC');
  });

  it('leaves a task to the nodes that have its handler', async () => {
    const { boot } = await cluster();
    const old = await boot({ handlers: [{ name: 'work', run: () => {} }] });
    await old.tasks.schedule(dueNow('task', 'new-work'));
    expect(await old.runNext()).toBe(false);
    expect(await old.inspector.getTask('task')).toMatchObject({ state: 'orphaned' });

    await runDueAt(await boot({ handlers: [{ name: 'new-work', run: () => {} }] }));
    expect(await history(old)).toMatchObject([{ name: 'task', status: 'succeeded' }]);
  });

  it('keeps a deleted job as orphaned, until 7 days after its next tick', async () => {
    const { time, boot } = await cluster();
    const old = await boot({ jobs: [job('0 9 * * *'), job('0 9 * * *', { name: 'other' })] });
    const next = await boot();
    await expect(next.tasks.cancel('job')).rejects.toThrow(DeclaredJobError);
    await expect(next.tasks.schedule(dueNow('job'))).rejects.toThrow(DeclaredJobError);
    await old.close();
    await next.refresh();
    expect(await next.tasks.cancel('other')).toBe(true);

    time.now += (9 + 7 * 24) * HOUR - 1;
    await next.refresh();
    expect(await next.inspector.getTask('job')).toMatchObject({ state: 'orphaned' });
    time.now += 1;
    await next.refresh();
    expect(await next.inspector.getTask('job')).toBeNull();
  });

  it('keeps a job that a rollback brings back', async () => {
    const { time, boot } = await cluster();
    await (await boot({ jobs: [job('0 9 * * *')] })).close();
    const without = await boot();
    await without.refresh();
    await without.close();
    const back = await boot({ jobs: [job('0 9 * * *')] });
    time.now += 8 * 24 * HOUR;
    await back.refresh();

    expect(await back.inspector.getTask('job')).toMatchObject({ createdAt: new Date(START) });
  });

  it('keeps namespaces apart', async () => {
    const { boot } = await cluster();
    const jobs = [job({ fixedRate: '1h' })];
    const [a, b] = [await boot({ jobs, namespace: 'a' }), await boot({ jobs, namespace: 'A' })];
    await a.controls.pause('job');
    await b.refresh();
    await Promise.all([runDueAt(a), runDueAt(b)]);

    expect([(await history(a)).length, (await history(b)).length]).toEqual([0, 1]);
    expect(await a.inspector.listNodes()).toHaveLength(1);
  });
});

describeEachDatabase('a shutdown', (database) => {
  it('stops claiming, and keeps the lease of the run that it waits for', async () => {
    const options = await database.create();
    const hold = deferred();
    const started: string[] = [];
    const run = (_, { name }) => started.push(name) === 1 && hold.promise;
    const node = await startNode(options, {
      handlers: [{ name: 'work', run }],
      shutdownTimeout: '1m',
    });
    await node.tasks.schedule(dueNow('first'));
    await waitFor(() => started.length === 1);
    const drained = node.stop();
    // A claim that was on its way could still take the next task.
    await node['worker'].poller['running'];
    await node.tasks.schedule(dueNow('second'));
    const leaseEnd = async () => {
      const [row] = await node.dataSource.query('SELECT MAX(lease_until) AS t FROM scheduler_task');
      return Number(row.t);
    };
    const before = await leaseEnd();
    await waitFor(async () => (await leaseEnd()) > before + 200);
    hold.resolve();
    await drained;

    expect(started).toEqual(['first']);
    expect(await history(node)).toMatchObject([{ name: 'first', status: 'succeeded' }]);
  });

  it('aborts the signal at its timeout, and leaves the lease to expire', async () => {
    const options = await database.create();
    const signal = deferred<AbortSignal>();
    const run = (_, run) => (signal.resolve(run.signal), new Promise(() => {}));
    const handlers = [{ name: 'work', run }];
    const node = await startNode(options, { handlers, shutdownTimeout: 50, lease: '1s' });
    await node.tasks.schedule(dueNow('task'), { recover: false });
    const given = await signal.promise;
    await node.close();

    expect(given.aborted).toBe(true);
    expect(node.logs).toContainEqual(expect.stringMatching(/^warn: Shutting down with 1 .*"task"/));
    const [lost] = await recorded(await startNode(options, { handlers }), {});
    expect(lost.status).toBe('lost');
    expect(lost.finishedAt.getTime() - lost.startedAt.getTime()).toBeGreaterThanOrEqual(1000);
  });
});
