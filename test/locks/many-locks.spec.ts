import { LockStoreError, LockTimeoutError } from '../../lib/locks/errors.js';
import { onCleanup } from '../support/cleanup.js';
import { connect } from '../support/databases.js';
import { FaultProxy } from '../support/proxy.js';
import { waitFor } from '../support/wait.js';
import { countRoundTrips } from './round-trips.js';
import {
  describeEachStore,
  isFree,
  openLocks,
  type Place,
  serverOf,
  throughPort,
} from './stores.js';

const namesOf = (prefix: string, length: number) =>
  Array.from({ length }, (_, index) => `${prefix} ${index}`);

describeEachStore('many locks', (store) => {
  /** On SQLite, which has no socket, statements are counted and nothing is delayed. */
  async function openFar(place: Place, options = {}) {
    const link = store.remote
      ? await countRoundTrips(serverOf(place))
      : { port: 0, count: 0, delay: 0 };
    const { locks } = await openLocks(
      store.remote
        ? throughPort(place, link.port)
        : { ...place, database: { ...place.database, verbose: () => link.count++ } as any },
      options,
    );
    const acquireAll = (names: string[], terms = {}) =>
      Promise.all(names.map((name) => locks.acquire(name, terms)));
    return { locks, link, acquireAll };
  }

  it('all stay held over a round trip of 20 ms, with few statements', async () => {
    const lease = 6000;
    const place = await store.create();
    const { link, acquireAll } = await openFar(place, { lease });
    const { locks: other } = await openLocks(place);
    const held = await acquireAll(namesOf('order', 3000));
    Object.assign(link, { delay: 20, count: 0 });

    // By the end of this wait, each lock has outlived the lease that it had at its start.
    await expect(other.acquire('order 2999', { wait: lease })).rejects.toThrow(LockTimeoutError);

    expect(held.filter(({ signal }) => signal.aborted)).toHaveLength(0);
    expect(link.count).toBeLessThan(300);
    expect([await isFree(other, 'order 0'), await isFree(other, 'order 1500')]).toEqual([
      false,
      false,
    ]);
  });

  it('are extended in one round trip on Redis, and two on a table', async () => {
    const { link, acquireAll } = await openFar(await store.create());
    const held = await acquireAll(namesOf('order', 100));
    link.count = 0;
    await Promise.all(held.map((lock) => lock.extend()));
    expect(link.count).toBe(store.name.includes('table') ? 2 : 1);
  });

  // What follows concerns a pool's few connections, and not the shape of the table.
  if (!store.remote || !store.name.includes('table')) return;

  it("are renewed past a row that another's transaction has locked", async () => {
    const place = await store.create();
    const { acquireAll } = await openFar(place);
    const [blocked, ...others] = await acquireAll(namesOf('order', 20));
    const runner = (await connect(place.database)).createQueryRunner();
    onCleanup(() => runner.release());
    await runner.startTransaction();
    const table = place.shedLock ? 'shedlock' : 'scheduler_lock';
    await runner.query(`SELECT 1 FROM ${table} WHERE name = 'order 0' FOR UPDATE`);

    const waiting = blocked.extend();
    await Promise.all(others.map((lock) => lock.extend()));

    await runner.rollbackTransaction();
    await waiting;
  });

  if (!store.name.includes('own')) return;

  it('are taken and released for longer than storeTimeout, and hold up no renewal', async () => {
    const { locks, link, acquireAll } = await openFar(await store.create(), { storeTimeout: 1500 });
    const lock = await locks.acquire('held');
    link.delay = 20;
    let done = 0;
    const extendFirst = async (calls: Promise<unknown>[]) => {
      done = 0;
      const all = Promise.all(calls.map((call) => call.then((value) => (done++, value))));
      await waitFor(() => done > 0);
      await lock.extend();
      expect(done).toBeLessThan(calls.length / 2);
      return all;
    };

    const taken = await extendFirst(namesOf('order', 400).map((name) => acquireAll([name])));
    const released = await extendFirst(taken.flat().map((each: any) => each.release()));

    expect(new Set(released)).toEqual(new Set([true]));
  });

  it('all fail within one storeTimeout when the store is silent', async () => {
    const place = await store.create();
    const proxy = await FaultProxy.start(serverOf(place));
    const { locks } = await openLocks(throughPort(place, proxy.port), { storeTimeout: 1000 });
    await waitFor(() => isFree(locks, 'warm-up').catch(() => false));
    proxy.silence();
    // Four at a time, each with a timeout of its own, would outlast the test.
    const calls = await Promise.allSettled(
      namesOf('order', 1000).map((name) => locks.acquire(name)),
    );
    for (const call of calls) expect(call).toMatchObject({ reason: expect.any(LockStoreError) });
    proxy.refuse();
  });
});
