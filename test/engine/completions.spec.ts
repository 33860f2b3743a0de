import { reapExpired } from '../../lib/worker/reaper.js';
import { onCleanup } from '../support/cleanup.js';
import { describeEachDatabase } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';
import { dueNow, history, runDueAt, startNode } from './node.js';

const START = Date.UTC(2030, 0, 7);
const NEVER = '0 0 29 2 *';

function spyOn(object, method) {
  const spy = jest.spyOn(object, method);
  onCleanup(() => spy.mockRestore());
  return spy;
}

describeEachDatabase('completions', (database) => {
  it('of children that end together are one write, with their parent in it once', async () => {
    let now = START;
    let started = 0;
    const hold = deferred();
    const node = await startNode(await database.create(), {
      clock: () => now,
      jobs: [
        {
          name: 'parent',
          when: '* * * * *',
          policy: { overlap: 'allow', misfire: 'fire-all' },
          run: () => (started++, hold.promise.then(() => Promise.reject(new Error('no')))),
        },
      ],
    });
    now += 10 * 60_000;
    const done = node.runDue();
    await waitFor(() => started === 10);
    const write = spyOn(node.runtime.store.dialect, 'write');
    hold.resolve();

    expect(await done).toEqual({ succeeded: 0, failed: 10 });
    expect(write.mock.calls.map(([, changes]) => changes.length)).toEqual([11]);
    expect(await history(node)).toHaveLength(10);
    expect(await node.inspector.getTask('parent')).toMatchObject({ consecutiveFailures: 10 });
  });

  it('make a dependant due without reading the other jobs', async () => {
    const run = () => {};
    const node = await startNode(await database.create(), {
      clock: () => START,
      jobs: [
        ...['a', 'other'].map((name) => ({ name, when: NEVER, run })),
        { name: 'b', when: { dependsOn: 'a' }, run },
      ],
    });
    await node.controls.runNow('a');
    const query = spyOn(node.runtime.store.connection, 'query');
    await runDueAt(node);

    const replies = await Promise.all(query.mock.results.map(({ value }) => value));
    const read = replies.flatMap(({ rows }) => rows.flatMap(({ name }) => name ?? []));
    expect([...new Set(read)].sort()).toEqual(['a', 'b']);
    expect((await history(node)).map(({ name }) => name)).toEqual(['a', 'b']);
  });

  it('by the reaper leave a lease that holds by the time its row is locked', async () => {
    let now = START;
    let started = false;
    const hold = deferred();
    const options = await database.create();
    const handlers = [{ name: 'work', run: () => ((started = true), hold.promise) }];
    const settings = { clock: () => now, handlers, lease: '1h', refreshInterval: '1h' };
    const holder = await startNode(options, settings);
    const other = await startNode(options, settings);
    onCleanup(() => hold.resolve());
    await holder.tasks.schedule(dueNow('a'));
    void holder.runNext();
    await waitFor(() => started);
    // By this time the lease has ended, as it seems to a reaper whose read a renewal then overtakes.
    const later = START + 2 * 3_600_000;
    const reap = () => reapExpired({ ...other.runtime, leases: other.worker.leases }, later);

    await reap();
    expect(await history(other)).toEqual([]);
    now = later;
    await reap();
    expect(await history(other)).toMatchObject([{ name: 'a', status: 'lost' }]);
  });
});
