import { describeEachDatabase } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';
import { crash, dueNow, history, recorded, runDueAt, startNode } from './node.js';

const NEVER = '0 0 29 2 *';
const job = (name: string, when: unknown, run: () => unknown = () => {}) => ({ name, when, run });
const names = (runs) => runs.map(({ name }) => name);
const fail = () => Promise.reject(new Error('no'));

describeEachDatabase('dependsOn', (database) => {
  it('runs a job once after all that it names have succeeded, and shows what holds it back', async () => {
    let second: () => unknown = fail;
    const node = await startNode(await database.create(), {
      clock: () => Date.UTC(2030, 0, 7),
      jobs: [job('a', NEVER), job('b', NEVER, () => second()), job('c', { dependsOn: ['a', 'b'] })],
    });
    const run = async (name) => (await node.controls.runNow(name), runDueAt(node));
    await run('a');
    await run('b');
    expect(await node.inspector.getTask('c')).toMatchObject({
      state: 'waiting',
      waitingFor: [{ name: 'b', lastOutcome: 'failed' }],
    });

    second = () => {};
    for (const name of ['b', 'a', 'a', 'b']) await run(name);
    expect(names(await history(node)).join('')).toBe('abbcaabc');
  });

  it('loses nothing when the node goes between two jobs', async () => {
    const options = await database.create();
    const chain = [job('a', NEVER), job('b', { dependsOn: 'a' })];
    await (await startNode(options, { jobs: chain, runTasks: false })).close();
    const first = await startNode(options, { jobs: [chain[0]], shutdownTimeout: 0 });
    await first.runAndWait('a');
    await crash(first);
    const second = await startNode(options, { jobs: chain });

    expect(names(await recorded(second, {}, 2))).toEqual(['a', 'b']);
  });

  it('can name a task that is made at run time', async () => {
    const node = await startNode(await database.create(), {
      jobs: [job('report', { dependsOn: 'import' })],
      handlers: [{ name: 'work', run: () => {} }],
    });
    expect(node.logs).toContain('warn: Task "report" depends on "import", which is no task');
    await node.tasks.schedule(dueNow('import'));

    expect(names(await recorded(node, {}, 2))).toEqual(['import', 'report']);
  });

  it("keeps a one-off's success for more than 7 days, until the job has used it", async () => {
    let now = Date.UTC(2030, 0, 7);
    const node = await startNode(await database.create(), {
      clock: () => now,
      jobs: [job('month-end', NEVER), job('report', { dependsOn: ['import', 'month-end'] })],
      handlers: [{ name: 'work', run: () => {} }],
    });
    const waitTenDays = async () => {
      now += 10 * 86_400_000;
      await node.refresh();
    };
    await node.tasks.scheduleMany([dueNow('import'), dueNow('other')]);
    await runDueAt(node);
    await waitTenDays();
    expect(await node.inspector.getTask('other')).toBeNull();
    await node.controls.runNow('month-end');
    await runDueAt(node);
    expect(names(await history(node))).toEqual(['month-end', 'report']);

    await waitTenDays();
    expect(await node.inspector.getTask('import')).toBeNull();
  });

  it('runs again at once for a success that came during its own run', async () => {
    const hold = deferred();
    let calls = 0;
    const node = await startNode(await database.create(), {
      clock: () => Date.UTC(2030, 0, 7),
      jobs: [job('a', NEVER), job('b', { dependsOn: 'a' }, () => ++calls === 1 && hold.promise)],
    });
    await node.runAndWait('a');
    const running = node.runNext();
    await waitFor(() => calls === 1);
    await node.runAndWait('a');
    hold.resolve();
    await running;
    await runDueAt(node);

    expect(calls).toBe(2);
  });

  it.each([
    [{ enabled: false }, { enabled: true }],
    [{ cronExpression: '-' }, { cronExpression: null }],
    [{ cronExpression: NEVER }, { cronExpression: null }],
  ])('replays nothing after %j, and follows the next success', async (change, back) => {
    let now = Date.UTC(2030, 0, 7);
    const node = await startNode(await database.create(), {
      clock: () => now,
      jobs: [job('a', NEVER), job('b', { dependsOn: 'a' })],
    });
    const step = async (action: () => Promise<unknown>) => {
      now += 1000;
      await action();
      await node.reconcile();
      await runDueAt(node);
      return names(await history(node, { status: 'succeeded' })).join('');
    };
    await step(() => node.controls.updateSchedule('b', change));
    await step(() => node.controls.runNow('a'));

    expect(await step(() => node.controls.updateSchedule('b', back))).toBe('a');
    expect(await step(() => node.controls.runNow('a'))).toBe('aab');
  });

  it('keeps the start of its last run when a success passes during a pause', async () => {
    const start = Date.UTC(2030, 0, 7);
    let now = start;
    const node = await startNode(await database.create(), {
      clock: () => now,
      jobs: [job('a', NEVER), job('b', { dependsOn: 'a' })],
    });
    await node.runAndWait('a');
    await runDueAt(node);
    await node.controls.pause('b');
    now += 60_000;
    await node.runAndWait('a');
    await node.reconcile();

    expect(await history(node, { name: 'b', status: 'skipped' })).toHaveLength(1);
    expect(node.jobs.b.lastDate()).toEqual(new Date(start));
  });

  it('tells a success during a pause from one after it, within one millisecond', async () => {
    const node = await startNode(await database.create(), {
      clock: () => Date.UTC(2030, 0, 7),
      jobs: [job('a', NEVER), job('b', { dependsOn: 'a' })],
    });
    await node.controls.pause('b');
    await node.runAndWait('a');
    await node.controls.resume('b');
    await node.reconcile();
    await runDueAt(node);
    await node.runAndWait('a');
    await runDueAt(node);

    expect((await history(node)).map(({ name, status }) => `${name} ${status}`)).toEqual([
      'a succeeded',
      'b skipped',
      'a succeeded',
      'b succeeded',
    ]);
  });

  it('stops the boot at a cycle', async () => {
    const jobs = ['ab', 'bc', 'ca'].map(([name, other]) => job(name, { dependsOn: other }));

    await expect(startNode(await database.create(), { jobs })).rejects.toThrow(
      'dependsOn has a cycle: "a" -> "b" -> "c" -> "a"',
    );
  });
});

describeEachDatabase('runDue', (database) => {
  it('runs what is due with its dependants, an overdue tick under skip too, and counts', async () => {
    const options = await database.create();
    const jobs = [
      { ...job('a', '0 9 * * *'), policy: { misfire: 'skip' } },
      job('b', { dependsOn: 'a' }),
      job('c', { dependsOn: 'b' }, fail),
      job('d', { dependsOn: 'c' }),
      job('later', '0 23 * * *'),
    ];
    const boot = (hour) =>
      startNode(options, { jobs, timeZone: 'UTC', clock: () => Date.UTC(2030, 0, 7, hour) });
    await (await boot(0)).close();
    const node = await boot(12);

    expect(await node.runDue()).toEqual({ succeeded: 2, failed: 1 });
    expect(names(await history(node))).toEqual(['a', 'b', 'c']);
    expect(await node.runDue()).toEqual({ succeeded: 0, failed: 0 });
  });

  it('shares a backlog with others, and keeps to the concurrency', async () => {
    const options = await database.create();
    const seen: number[] = [];
    const load = { now: 0, most: 0 };
    const run = async (n) => {
      load.most = Math.max(load.most, ++load.now);
      seen.push(await new Promise((resolve) => setImmediate(resolve, n)));
      load.now--;
    };
    const boot = () =>
      startNode(options, { handlers: [{ name: 'work', run }], runTasks: false, concurrency: 4 });
    const nodes = await Promise.all([boot(), boot()]);
    await nodes[0].tasks.scheduleMany(
      Array.from({ length: 100 }, (_, n) => dueNow(`${n}`, 'work', n)),
    );
    const [first, second] = await Promise.all(nodes.map((node) => node.runDue()));

    expect(first.succeeded + second.succeeded).toBe(100);
    expect([seen.length, new Set(seen).size]).toEqual([100, 100]);
    expect(load.most).toBeLessThanOrEqual(8);
  });
});
