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
});
