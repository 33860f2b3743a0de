import { skipRun } from '../../lib/runtime/current-run.js';
import { crash, databaseTime, dueNow, history, recorded, startNode } from '../engine/node.js';
import { describeEachDatabase } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';

describeEachDatabase('recoveries', (database) => {
  /** Has a node die while it runs all of these tasks. */
  async function dieWith(options, names, added = names) {
    const started = new Set();
    const run = (_, { name }) => (started.add(name), new Promise(() => {}));
    const handlers = [{ name: 'work', run }];
    const node = await startNode(options, { handlers, lease: '2s', shutdownTimeout: 0 });
    await node.tasks.scheduleMany(added.map((name) => dueNow(name)));
    await waitFor(() => names.every((name) => started.has(name)), `${names} to run side by side`);
    await crash(node);
  }

  it('run side by side after one loss, and after two as the only one on their node', async () => {
    const options = await database.create();
    await dieWith(options, ['a', 'b', 'c']);
    await dieWith(options, ['a', 'b', 'c', 'once-lost'], ['once-lost']);
    const running = new Map<string, () => void>();
    const company: string[][] = [];
    const run = async (_, { name }) => {
      const end = deferred();
      running.set(name, end.resolve);
      company.push([...running.keys()]);
      await end.promise;
      running.delete(name);
    };
    const node = await startNode(options, { handlers: [{ name: 'work', run }] });
    await recorded(node, { status: 'lost' }, 7);

    for (let round = 1; round <= 4; round++) {
      await waitFor(() => company.length === round);
      // A task that is due later has its turn, so those due before it have had theirs.
      await node.tasks.schedule({ name: `new-${round}`, when: { delay: 0 }, work: () => {} });
      const [fresh] = await recorded(node, { name: `new-${round}` });
      await databaseTime(node, fresh.finishedAt.getTime());
      for (const end of running.values()) end();
    }
    await recorded(node, { status: 'succeeded' }, 8);

    expect(company.map(String).sort()).toEqual(['a', 'b', 'c', 'once-lost']);
    expect(await history(node, { status: 'lost' })).toHaveLength(7);
  });

  it('go on after a third loss where the run was not known to be the only one', async () => {
    const options = await database.create();
    await dieWith(options, ['a']);
    for (let loss = 2; loss <= 3; loss++) await dieWith(options, ['a'], []);
    const admin = await startNode(options, { runTasks: false });
    // As after a claim whose node died before it could start the run or put it back.
    await admin.dataSource.query('UPDATE scheduler_task SET notes = NULL');
    const node = await startNode(options, { handlers: [{ name: 'work', run: () => {} }] });

    expect(await recorded(node, { status: 'succeeded' })).toMatchObject([{ attempt: 4 }]);
  });

  /** Has a healthy node finish what is left, and gives the tasks that have failed for good. */
  async function failedInTheEnd(options, policy?) {
    const handlers = ['work', 'hang'].map((name) => ({ name, policy, run: () => {} }));
    const node = await startNode(options, { handlers });
    await waitFor(async () => (await node.tasks.activeNames()).length === 0);
    const { items } = await node.inspector.listTasks({ state: 'failed' });
    return items.map(({ name }) => name);
  }

  it('end for a killer that first has to wait for the lock which its dead node held', async () => {
    const options = await database.create();
    await dieWith(options, ['killer']);
    for (let loss = 2; loss <= 3; loss++) {
      let calls = 0;
      const run = (_, run) => (++calls === 1 ? skipRun(run, 'held') : new Promise(() => {}));
      const handlers = [{ name: 'work', run }];
      const node = await startNode(options, { handlers, lease: '2s', shutdownTimeout: 0 });
      await waitFor(() => calls === 2);
      await crash(node);
    }

    expect(await failedInTheEnd(options)).toEqual(['killer']);
  });

  describe('that go on past their timeout', () => {
    /** Starts a node, and waits until the task `killer` has given up its slot there. */
    async function startHanging(options, policy) {
      const started = new Set();
      const run = (_, { name }) => (started.add(name), new Promise(() => {}));
      const node = await startNode(options, {
        handlers: [
          { name: 'hang', policy: { timeout: 50, ...policy }, run },
          { name: 'work', run },
        ],
        lease: '2s',
        shutdownTimeout: 0,
      });
      await node.tasks.schedule({ ...dueNow('killer', 'hang'), when: new Date(1000) });
      await waitFor(() => started.has('killer'));
      await waitFor(async () =>
        (await node.inspector.problems()).problems.some(({ problem }) => problem === 'hung'),
      );
      return Object.assign(node, { begun: started });
    }

    it.each([
      [3, {}],
      [4, { retry: { attempts: 2 } }],
    ])('end after %d losses with %j', async (losses, policy) => {
      const options = await database.create();
      for (let loss = 1; loss <= losses; loss++) await crash(await startHanging(options, policy));

      expect(await failedInTheEnd(options, policy)).toEqual(['killer']);
    });

    it('keep a recovery beside them from counting as the only one', async () => {
      const options = await database.create();
      const admin = await startNode(options, { runTasks: false });
      await admin.tasks.schedule(dueNow('healthy'));
      for (let loss = 1; loss <= 3; loss++) {
        const node = await startHanging(options, {});
        // The pause lets the killer's recovery go first.
        await admin.controls.resume('healthy');
        await waitFor(() => node.begun.has('healthy'));
        await admin.controls.pause('healthy');
        await crash(node);
      }
      await admin.controls.resume('healthy');

      expect(await failedInTheEnd(options)).toEqual(['killer']);
    });
  });
});
