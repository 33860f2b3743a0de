import { InvalidTaskError, type TaskFilter } from 'nestjs-distributed-schedule';
import { dueNow } from '../engine/node.js';
import { describeEachDatabase } from '../support/databases.js';
import {
  allPages,
  DAY,
  fail,
  gate,
  HOUR,
  job,
  manualCluster,
  MINUTE,
  names,
  runAllDue,
  type ServedNode,
  START,
  succeed,
} from './manual-cluster.js';

const later = (name: string, work: unknown = { handler: 'work' }) => ({
  name,
  when: { delay: HOUR },
  work,
});

describeEachDatabase('a cluster with a task in every state', (database) => {
  /** Each is `<kind> <state> <what is special>`. */
  const TASKS = [
    'declared off dash',
    'declared off stopped',
    'declared orphaned deleted',
    'declared paused -',
    'declared running -',
    'declared running overlapping',
    'declared scheduled cron',
    'declared waiting -',
    'function orphaned -',
    'function scheduled -',
    'stored done -',
    'stored failed -',
    'stored off -',
    'stored orphaned handler',
    'stored orphaned pool',
    'stored paused -',
    'stored running -',
    'stored scheduled due',
    'stored scheduled later',
    'stored scheduled retry',
  ];
  let node: ServedNode;
  let observer: ServedNode;

  beforeAll(async () => {
    const cluster = await manualCluster(database);
    const held = gate();
    const gone = await cluster.node({
      jobs: [job('declared orphaned deleted')],
      pools: { gpu: 1 },
    });
    await gone.tasks.schedule({ name: 'function orphaned -', when: '0 0 * * *', work: succeed });
    await gone.tasks.schedule(later('stored orphaned pool'), { pool: 'gpu' });
    await gone.close();

    node = await cluster.node({
      nodeId: 'node-10',
      concurrency: 7,
      pools: { batch: 2 },
      jobs: [
        job('declared off dash', '-'),
        { ...job('declared off stopped'), stopped: true },
        job('declared paused -'),
        job('declared running -', { fixedRate: HOUR }, held.run),
        job('declared running overlapping', { fixedRate: HOUR }, held.run, { overlap: 'allow' }),
        job('declared scheduled cron', { cron: '0 9 * * *', timeZone: 'Asia/Seoul' }),
        job('declared waiting -', { dependsOn: ['declared scheduled cron'] }),
      ],
      handlers: [
        { name: 'work', run: succeed },
        { name: 'fail', run: fail },
        { name: 'hold', run: held.run },
      ],
    });
    observer = await cluster.node({ nodeId: 'node-9', runTasks: false });
    await node.tasks.scheduleMany([
      later('function scheduled -', succeed),
      { name: 'stored done -', when: new Date(START), work: { handler: 'work' } },
      dueNow('stored failed -', 'fail'),
      { name: 'stored off -', when: '-', work: { handler: 'work' } },
      later('stored orphaned handler', { handler: 'retired' }),
      later('stored paused -'),
      dueNow('stored running -', 'hold'),
      dueNow('stored scheduled due'),
      later('stored scheduled later', { handler: 'work', payload: { order: 7 } }),
    ]);
    await node.tasks.schedule(dueNow('stored scheduled retry', 'fail'), {
      retry: { attempts: 2, delay: MINUTE },
    });
    for (const name of ['stored done -', 'stored failed -', 'stored scheduled retry']) {
      await node.runNext(name);
    }
    for (const name of TASKS) {
      if (name.includes('paused')) await node.service.pauseTask(name);
      if (!name.includes('running')) continue;
      await held.start(node, name);
      // The request follows the start, because a parent and child that are both due are claimed in any order.
      await node.service.runNow(name);
    }
  });

  it('lists all but the done ones, with their kinds and states, on any node', async () => {
    const { items, nextCursor } = await observer.service.listTasks();
    expect(items.map(({ name, kind, state }) => [name, kind, state])).toEqual(
      TASKS.filter((name) => !name.includes('done')).map((name) => [name, ...name.split(' ', 2)]),
    );
    expect(nextCursor).toBeNull();
    expect(items.filter((task) => 'payload' in task)).toEqual([]);
  });

  it('gives full pages for every mix of filters', async () => {
    const all = await Promise.all(TASKS.map((name) => observer.service.getTask(name)));
    const states = [undefined, ...new Set(all.map(({ state }) => state))];
    const narrowings: TaskFilter[] = [
      {},
      ...['declared', 'stored', 'function'].map((kind) => ({ kind })),
      ...['work', 'fail', 'retired', 'declared paused -'].map((handler) => ({ handler })),
      { kind: 'function', handler: 'work' },
      { prefix: 'stored o' },
      { search: 'NED', kind: 'stored' },
    ];
    for (const filter of states.flatMap((state) =>
      narrowings.map((rest) => ({ state, ...rest })),
    )) {
      const { state, kind, handler, prefix = '', search = '' } = filter;
      const expected = all.filter(
        (task) =>
          (state ? task.state === state : task.state !== 'done') &&
          task.kind === (kind ?? task.kind) &&
          task.handler === (handler ?? task.handler) &&
          task.name.startsWith(prefix) &&
          task.name.includes(search.toLowerCase()),
      );
      const pages = await allPages((cursor) =>
        observer.service.listTasks({ ...filter, limit: 2, cursor }),
      );
      expect([filter, names(pages.flat()), pages.length]).toEqual([
        filter,
        names(expected),
        Math.max(1, Math.ceil(expected.length / 2)),
      ]);
    }
  });

  it('adds the done ones with `includeDone`, to every mix of filters', async () => {
    const found = async (filter: TaskFilter) => {
      const read = (cursor?: string) => observer.service.listTasks({ ...filter, limit: 2, cursor });
      return names((await allPages(read)).flat());
    };
    expect(await found({ includeDone: true })).toEqual(TASKS);
    for (const filter of [
      ...['declared', 'stored', 'function'].map((kind) => ({ kind })),
      ...['work', 'fail'].map((handler) => ({ handler })),
      { search: 'DONE' },
      { search: 'o', kind: 'stored' },
    ] as TaskFilter[]) {
      const both = [...(await found(filter)), ...(await found({ ...filter, state: 'done' }))];
      expect([filter, await found({ ...filter, includeDone: true })]).toEqual([
        filter,
        both.sort(),
      ]);
    }
    expect(await found({ includeDone: true, state: 'failed' })).toEqual(['stored failed -']);
  });

  it('lists exactly what each count counts', async () => {
    const { service } = observer;
    const found = async (filter: TaskFilter) => names((await service.listTasks(filter)).items);
    // It is paused and listed as running, once for its own row and once for its child.
    const running = ['stored running -', 'declared running overlapping'];
    for (const name of running) await service.pauseTask(name);
    expect((await service.overview()).tasks).toEqual({
      due: (await found({ due: true })).length,
      scheduled: (await found({ due: false })).length,
      paused: (await found({ state: 'paused' })).length,
      failed: (await found({ state: 'failed' })).length,
      running: (await service.listRuns({ status: 'running' })).items.length,
    });
    for (const name of running) await service.resumeTask(name);

    expect(await found({ due: true, kind: 'stored' })).toEqual(['stored scheduled due']);
    expect(await found({ due: true, state: 'scheduled' })).toEqual(['stored scheduled due']);
    expect(await found({ due: true, handler: 'fail' })).toEqual([]);
    expect(await found({ due: false, handler: 'fail' })).toEqual(['stored scheduled retry']);
  });

  it('describes a task', async () => {
    const get = (name: string) => observer.service.getTask(name);
    expect(await get('declared scheduled cron')).toMatchObject({
      handler: null,
      schedule: { type: 'cron', cron: '0 9 * * *', timeZone: 'Asia/Seoul' },
      source: 'code',
      nextRunAt: new Date(START + DAY),
      lastRun: null,
      createdAt: new Date(START),
    });
    expect(await get('stored scheduled later')).toMatchObject({
      payload: { order: 7 },
      schedule: { type: 'once', at: new Date(START + HOUR) },
    });
    expect(await get('stored scheduled retry')).toMatchObject({
      nextRunAt: new Date(START + MINUTE),
      consecutiveFailures: 1,
      lastRun: { status: 'failed', errorMessage: 'declined' },
    });
    expect((await get('declared waiting -')).waitingFor).toEqual([
      { name: 'declared scheduled cron', lastOutcome: null },
    ]);
    for (const name of TASKS.filter((other) => other.includes('running'))) {
      expect((await get(name)).running).toMatchObject({ name, node: 'node-10', attempt: 1 });
    }
    expect((await get('declared off stopped')).nextRunAt).toBeNull();
    expect(await get('nothing')).toBeNull();
  });

  it('lists the live nodes', async () => {
    expect(await node.service.listNodes()).toMatchObject([
      { nodeId: 'node-9', runsTasks: false, jobs: [], running: 0 },
      {
        nodeId: 'node-10',
        runsTasks: true,
        concurrency: 7,
        pools: { batch: 2 },
        handlers: ['fail', 'hold', 'work'],
        running: 3,
      },
    ]);
  });

  it('counts them', async () => {
    expect(await observer.service.overview()).toMatchObject({
      now: new Date(START),
      namespace: 'default',
      nodes: 2,
      tasks: { scheduled: 8, due: 2, running: 3, paused: 2, failed: 1 },
      runs: { succeeded: 1, failed: 2, lost: 0, skipped: 0, missed: 0 },
    });
  });
});

describeEachDatabase('the list of tasks', (database) => {
  it('takes a prefix and a search as plain text, and pages through any name', async () => {
    const { tasks, service } = await (await manualCluster(database)).node();
    const all = ['100%', 'A_b', 'a!b', "a'b", 'a\\b', 'ab', 'ab ', 'Ärger', 'ΟΔΟΣ', '주문/1', '😀'];
    await tasks.scheduleMany(all.map((name) => later(name)));
    const found = async (filter: TaskFilter) => names((await service.listTasks(filter)).items);

    const pages = await allPages((cursor) => service.listTasks({ limit: 1, cursor }));
    expect(names(pages.flat())).toEqual(all);
    for (const [search, expected] of [
      ['%', ['100%']],
      ['a_B', ['A_b']],
      ['!', ['a!b']],
      ["'", ["a'b"]],
      ['\\', ['a\\b']],
      [' äRG ', ['Ärger']],
      ['οδος', ['ΟΔΟΣ']],
      ['ΟΔΟΣ', ['ΟΔΟΣ']],
      ['οδοσ', ['ΟΔΟΣ']],
      ['문/', ['주문/1']],
      ['😀', ['😀']],
      ['', all],
    ]) {
      expect([search, await found({ search })]).toEqual([search, expected]);
    }
    expect(await found({ prefix: 'A' })).toEqual(['A_b']);
    expect(await found({ prefix: 'ab ' })).toEqual(['ab ']);
    expect(await found({ prefix: '%' })).toEqual([]);
  });

  it.each([{}, { kind: 'declared' }, { kind: 'stored' }, { handler: 'hold' }] as TaskFilter[])(
    'keeps a task whose run ends while the list of %j is read',
    async (filter) => {
      const held = gate();
      const node = await (
        await manualCluster(database)
      ).node({
        pools: { batch: 1 },
        jobs: [job('job', { fixedRate: HOUR }, held.run)],
        handlers: [{ name: 'hold', run: held.run }],
      });
      const task = { name: 'task', when: { fixedRate: HOUR }, work: { handler: 'hold' } };
      await node.tasks.schedule(task, { pool: 'batch' });
      for (const name of ['job', 'task']) await held.start(node, name);
      const expected = names((await node.service.listTasks(filter)).items);
      const { connection } = node['runtime'].database.reads;
      const query = connection.query.bind(connection);
      jest.spyOn(connection, 'query').mockImplementation(async (statement) => {
        if (statement.render(false).text.includes('ORDER BY t.name LIMIT')) await held.release();
        return query(statement);
      });
      const { items } = await node.service.listTasks(filter);

      expect(expected).not.toEqual([]);
      expect(items.map(({ name, state }) => [name, state])).toEqual(
        expected.map((name) => [name, 'scheduled']),
      );
    },
  );

  it('neither repeats nor drops a task when others come and go between pages', async () => {
    const { tasks, service } = await (await manualCluster(database)).node();
    await tasks.scheduleMany(['b', 'c', 'd', 'e'].map((name) => later(name)));
    const { nextCursor: cursor } = await service.listTasks({ limit: 2 });
    await tasks.cancel('c');
    await tasks.scheduleMany([later('a'), later('f')]);
    expect(names((await service.listTasks({ cursor })).items)).toEqual(['d', 'e', 'f']);
  });

  it('finds matches that lie behind thousands of other names', async () => {
    const cluster = await manualCluster(database);
    const { tasks, service } = await cluster.node({ handlers: [{ name: 'work', run: succeed }] });
    const rare = ['a-rare', 'y-rare', 'z-rare'];
    await tasks.scheduleMany([
      ...Array.from({ length: 10_100 }, (_, index) => later(`order-${index}`)),
      ...rare.map((name) => later(name, { handler: 'retired' })),
    ]);
    for (const filter of [{ handler: 'retired' }, { state: 'orphaned' }, { search: 'RARE' }]) {
      const pages = await allPages((cursor) => service.listTasks({ ...filter, limit: 2, cursor }));
      expect(pages.map(names)).toEqual([rare.slice(0, 2), rare.slice(2)]);
    }
    const { tasks: counts, countLimit } = await service.overview();
    expect([counts.scheduled, counts.due, countLimit]).toEqual([10_000, 0, 10_000]);
  });

  it('shows nothing of another namespace', async () => {
    const cluster = await manualCluster(database);
    const other = await cluster.node({
      namespace: 'other',
      handlers: [{ name: 'work', run: fail }],
    });
    await other.tasks.schedule(dueNow('theirs'));
    await runAllDue(other);
    const { service } = await cluster.node();

    expect((await service.listTasks()).items).toEqual([]);
    expect((await service.listRuns()).items).toEqual([]);
    expect(await service.overview()).toMatchObject({
      nodes: 1,
      tasks: { failed: 0 },
      runs: { failed: 0 },
    });
    expect((await service.health()).tasks.healthy).toBe(true);
    expect(await service.cancelFailed()).toBe(0);
  });

  it('retries and cancels failed one-offs in bulk, by handler', async () => {
    let isMended = false;
    const run = () => isMended || fail();
    const cluster = await manualCluster(database);
    const node = await cluster.node({ handlers: ['mail', 'sms'].map((name) => ({ name, run })) });
    const { tasks, service } = node;
    await tasks.scheduleMany([
      ...['mail-1', 'mail-2', 'sms-1'].map((name) => dueNow(name, name.split('-')[0])),
      { name: 'mail-recurring', when: { fixedRate: MINUTE }, work: { handler: 'mail' } },
    ]);
    cluster.now += MINUTE;
    await runAllDue(node);
    isMended = true;

    expect(await service.retryFailed({ handler: 'nothing' })).toBe(0);
    expect(await service.retryFailed({ handler: 'mail' })).toBe(2);
    await runAllDue(node);
    const succeeded = await service.listRuns({ status: 'succeeded' });
    expect(names(succeeded.items).sort()).toEqual(['mail-1', 'mail-2']);
    expect(await service.cancelFailed({ handler: 'mail' })).toBe(0);
    expect(await service.cancelFailed()).toBe(1);
    expect(names((await service.listTasks()).items)).toEqual(['mail-recurring']);
    await expect(service.cancelFailed({ handlr: 'sms' })).rejects.toThrow('handlr');
  });

  it('refuses a bad filter, and names the cause', async () => {
    const { tasks, service } = await (await manualCluster(database)).node();
    await tasks.scheduleMany([later('a'), later('b')]);
    const { nextCursor } = await service.listTasks({ limit: 1 });
    for (const [method, filter, cause] of [
      ['listTasks', { state: 'asleep' }, /state.*"asleep"/],
      ['listTasks', { kind: 'cron' }, /kind.*"cron"/],
      ['listTasks', { status: 'failed' }, /status/],
      ['listTasks', { due: 'yes' }, /due.*"yes"/],
      ['listTasks', { includeDone: 1 }, /includeDone.*1/],
      ['listTasks', { limit: 0 }, /limit.*0/],
      ['listTasks', { limit: 501 }, /limit.*500.*501/],
      ['listTasks', { search: 'a\0' }, /search/],
      ['listTasks', { prefix: 7 }, /prefix.*7/],
      ['listTasks', { cursor: 'nonsense' }, /cursor.*"nonsense"/],
      ['listRuns', { cursor: nextCursor }, /cursor.*this list/],
      ['listRuns', { status: 'ok' }, /status.*"ok"/],
      ['listRuns', { since: '2030-01-01' }, /since must be a valid Date/],
      ['listRuns', { until: new Date(NaN) }, /until must be a valid Date/],
      ['listRuns', { since: new Date(2), until: new Date(1) }, /since .* is after until/],
    ]) {
      const listing = service[method](filter);
      await expect(listing).rejects.toThrow(InvalidTaskError);
      await expect(listing).rejects.toThrow(cause);
    }
  });
});
