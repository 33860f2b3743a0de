import { LockLostError, LockTimeoutError } from '../../lib/locks/errors.js';
import { sqlite } from '../support/databases.js';
import { deferred } from '../support/wait.js';
import { isFree, openLocks, ownTableOn } from './stores.js';

// Turns are taken above the providers, so one of them is enough.
describe('parallel calls below a holder', () => {
  async function twoNodes(options = {}) {
    const place = await ownTableOn(sqlite).create();
    const { locks: other } = await openLocks(place);
    const counter = {
      value: 0,
      add: async () => {
        const read = counter.value;
        await new Promise(setImmediate);
        counter.value = read + 1;
      },
    };
    return { ...(await openLocks(place, options)), other, counter };
  }

  const thrice = (call: () => Promise<unknown>) => Promise.all([call(), call(), call()]);

  it('take turns, at any depth', async () => {
    const { locks, counter } = await twoNodes();
    const below = (depth: number) =>
      locks.withLock('a', () => (depth === 0 ? counter.add() : thrice(() => below(depth - 1))));
    await below(1);
    expect(counter.value).toBe(3);
    await below(3);
    expect(counter.value).toBe(30);
  });

  it('take turns for several names in any order, held or not', async () => {
    const { locks, counter } = await twoNodes();
    const lists = [['b', 'c'], ['c', 'b', 'a'], ['b'], ['a', 'b'], ['d', 'b']];
    await locks.withLock(['b', 'c'], () =>
      Promise.all(lists.map((names) => locks.withLock(names, counter.add))),
    );
    expect(counter.value).toBe(5);
  });

  it('run side by side for different names', async () => {
    const { locks } = await twoNodes();
    const second = deferred();
    await locks.withLock(['a', 'b'], () =>
      Promise.all([locks.withLock('a', () => second.promise), locks.withLock('b', second.resolve)]),
    );
  });

  it('are refused, time out or abort as any others do, and leave the turn free', async () => {
    const { locks, other } = await twoNodes();
    await locks.withLock('b', async () => {
      const first = await locks.acquire('b');
      expect(await locks.tryWithLock(['a', 'b'], () => {})).toEqual({ acquired: false });
      expect(await isFree(other, 'a')).toBe(true);
      await expect(locks.acquire('b', { wait: 20 })).rejects.toThrow(LockTimeoutError);
      const signal = AbortSignal.timeout(20);
      await expect(locks.acquire('b', { signal })).rejects.toMatchObject({ name: 'TimeoutError' });
      await first.release();
      await expect(locks.withLock('b', () => Promise.reject(new Error('no')))).rejects.toThrow();
      expect(await isFree(locks, 'b')).toBe(true);
    });
    expect(await isFree(other, 'b')).toBe(true);
  });

  it('keep the lock, and their turns, after the holder has returned', async () => {
    const { locks, other, counter } = await twoNodes();
    const work = async () => (await counter.add(), isFree(other, 'a'));
    const { calls } = await locks.withLock('a', () => ({
      calls: thrice(() => locks.withLock('a', work)),
    }));
    expect([await calls, counter.value]).toEqual([[false, false, false], 3]);
    expect(await isFree(other, 'a')).toBe(true);
  });

  it('wait for a call that an earlier one did not await', async () => {
    const { locks } = await twoNodes();
    const finish = deferred();
    await locks.withLock('a', async () => {
      const { stray } = await locks.withLock('a', () => ({
        stray: locks.withLock('a', () => finish.promise),
      }));
      expect(await isFree(locks, 'a')).toBe(false);
      finish.resolve();
      await stray;
      expect(await isFree(locks, 'a')).toBe(true);
    });
  });

  it('each learn of a loss, with their own result, and a waiting one runs no work', async () => {
    const { locks } = await twoNodes();
    const work = jest.fn();
    let outcomes: PromiseSettledResult<unknown>[] = [];
    const holding = locks.withLock(
      'a',
      async () => {
        const first = locks.withLock('a', () => waiting.catch(() => 'inner'));
        const waiting = locks.withLock('a', work, { wait: Infinity });
        outcomes = await Promise.allSettled([first, waiting]);
        return 'outer';
      },
      { lockAtMostFor: 1000 },
    );
    await expect(holding).rejects.toMatchObject({ name: 'LockLostError', value: 'outer' });
    expect(outcomes).toMatchObject([
      { reason: { value: 'inner' } },
      { reason: expect.any(LockLostError) },
    ]);
    expect(work).not.toHaveBeenCalled();
  });
});
