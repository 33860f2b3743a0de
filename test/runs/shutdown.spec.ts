import { once } from 'node:events';
import { dueNow, history, recorded, startNode } from '../engine/node.js';
import { describeEachDatabase } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';
import { loadApp, runsOf } from '../upgrades/cluster.js';

const HOUR = 3_600_000;
const RARELY = { cron: '0 0 29 2 *' };
const untilAborted = ({ signal }) => once(signal, 'abort');
const throwOnAbort = async (run) => (await untilAborted(run), run.signal.throwIfAborted());

describeEachDatabase('a run that outlasts a shutdown', (database) => {
  async function startRun(options, work, more = {}) {
    const started = deferred();
    const run = (_, run) => (started.resolve(), work(run));
    const handlers = [{ name: 'work', run, policy: more.policy }];
    const node = await startNode(options, { handlers, shutdownTimeout: '2s', ...more.options });
    await (more.isScheduled ? undefined : node.tasks.schedule(dueNow('task')));
    await started.promise;
    return node;
  }

  async function finishElsewhere(options, policy?) {
    const attempts: number[] = [];
    const run = (_, { attempt }) => attempts.push(attempt);
    const node = await startNode(options, { handlers: [{ name: 'work', run, policy }] });
    await recorded(node, { status: 'succeeded' });
    return { attempts, statuses: (await history(node)).map(({ status }) => status) };
  }

  it.each([
    ['returns early', untilAborted, undefined],
    ['is transactional', throwOnAbort, { transactional: true }],
  ])('is made again, as the same attempt, if it %s', async (_, work, policy) => {
    const options = await database.create();
    await (await startRun(options, work, { policy, options: { lease: '10m' } })).close();

    expect(await finishElsewhere(options, policy)).toEqual({
      attempts: [1],
      statuses: ['skipped', 'succeeded'],
    });
  });

  it('has succeeded if it finishes after the abort without having looked at its signal', async () => {
    const options = await database.create();
    const finish = deferred();
    const node = await startRun(options, () => finish.promise);
    await node.tasks.schedule({
      name: 'witness',
      when: { delay: 0 },
      work: (run) => untilAborted(run).then(() => finish.resolve()),
    });
    await waitFor(async () => (await node.inspector.getTask('witness')).state === 'running');
    await node.close();

    expect(await history(node, { name: 'task' })).toMatchObject([{ status: 'succeeded' }]);
  });

  it('uses up no attempt and no loss if it ignores its signal, however often', async () => {
    const options = await database.create();
    const more = { options: { lease: 500, shutdownTimeout: '1s' } };
    for (let deploy = 0; deploy < 3; deploy++) {
      const isScheduled = deploy > 0;
      const node = await startRun(options, () => new Promise(() => {}), { ...more, isScheduled });
      await node.close();
    }

    expect(await finishElsewhere(options)).toEqual({
      attempts: [1],
      statuses: ['skipped', 'skipped', 'skipped', 'succeeded'],
    });
  });

  it.each([
    ['fire-once', [1, 4]],
    ['fire-all', [1, 2, 3, 4]],
  ])("leaves the ticks of the downtime after it to misfire: '%s'", async (misfire, hours) => {
    const options = await database.create();
    const time = { now: Date.UTC(2030, 0, 7) };
    const started = deferred();
    const when = { cron: '0 * * * *', timeZone: 'UTC' };
    const start = (run) =>
      startNode(options, {
        jobs: [{ name: 'job', when, policy: { recover: true, misfire }, run }],
        clock: () => time.now,
      });
    const node = await start(() => (started.resolve(), new Promise(() => {})));
    time.now += HOUR;
    void node.runNext();
    await started.promise;
    await node.close();
    time.now += 3.5 * HOUR;
    const ran: number[] = [];
    await (await start(({ scheduledAt }) => ran.push(scheduledAt.getUTCHours()))).runDue();

    expect(ran).toEqual(hours);
  });

  it('goes on at once, as the same attempt, on a node of the old release', async () => {
    const options = await database.create();
    const old = loadApp('old');
    const node = await startRun(options, throwOnAbort, { options: { lease: '10m' } });
    await old.request('boot', { database: options, handlers: ['work'] });
    await node.close();

    expect(await waitFor(() => runsOf([old], 'task')[0])).toMatchObject({ attempt: 1 });
  });

  it.each([
    [false, ['lost']],
    [true, ['skipped', 'succeeded']],
  ])('of a job with recover: %s is recorded at once as %j', async (recover, statuses) => {
    const options = await database.create();
    const started = deferred();
    const job = { name: 'job', when: RARELY, policy: { recover } };
    const run = (run) => (started.resolve(), throwOnAbort(run));
    const node = await startNode(options, {
      jobs: [{ ...job, run }],
      lease: '10m',
      shutdownTimeout: '2s',
    });
    await node.controls.runNow('job');
    await started.promise;
    await node.close();
    const next = await startNode(options, { jobs: [{ ...job, run: () => {} }] });

    const runs = await recorded(next, {}, statuses.length);
    expect(runs.map(({ status }) => status)).toEqual(statuses);
    expect((await next.inspector.getTask('job')).nextRunAt.getMonth()).toBe(1);
  });
});
