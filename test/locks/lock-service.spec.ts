import { assertLocked } from '../../lib/locks/context.js';
import {
  InvalidLockError,
  LockLostError,
  LockTimeoutError,
  NotLockedError,
} from '../../lib/locks/errors.js';
import { TypeOrmLockProvider } from '../../lib/locks/sql/typeorm-lock-provider.js';
import { sqlite } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';
import { aborted, block, describeEachStore, isFree, openLocks, ownTableOn } from './stores.js';

afterEach(() => jest.restoreAllMocks());

describeEachStore('LockService', (store) => {
  it('excludes another node, and renews the lock past its lease', async () => {
    const place = await store.create();
    const { locks } = await openLocks(place, { lease: 1500 });
    const { locks: other } = await openLocks(place);
    const first = await locks.withLock('a', async (lock) => {
      await expect(other.acquire('a', { wait: 1700 })).rejects.toThrow(LockTimeoutError);
      expect(lock.signal.aborted).toBe(false);
      return lock.fencingToken;
    });
    const second = await other.tryWithLock('a', (lock) => lock.fencingToken);
    expect(second.value).toBeGreaterThan(first);
  });

  it('rejects with the result of work during which another holder came in', async () => {
    const place = await store.create();
    const { locks } = await openLocks(place);
    const { locks: other } = await openLocks(place);
    const outlast = async (call: 'withLock' | 'tryWithLock') => {
      const work = async () => (await other.acquire(call), 'paid');
      const error = await locks[call](call, work, { lockAtMostFor: 1000 }).catch((e) => e);
      expect(error).toBeInstanceOf(LockLostError);
      expect(error).toMatchObject({ lockName: call, value: 'paid' });
      expect(await isFree(locks, call)).toBe(false);
    };
    await Promise.all([outlast('withLock'), outlast('tryWithLock')]);
  });
});

// What follows lies above the providers, so one of them is enough.
describe('LockService', () => {
  async function twoNodes(options = {}) {
    const place = await ownTableOn(sqlite).create();
    const { locks: other } = await openLocks(place);
    return { ...(await openLocks(place, options)), other };
  }

  describe('calls', () => {
    it('releases after a callback that throws, and passes its error on', async () => {
      const { locks, other } = await twoNodes();
      const error = new Error('declined');
      await expect(locks.withLock('a', () => Promise.reject(error))).rejects.toBe(error);
      const throwing = () => {
        throw error;
      };
      await expect(locks.tryWithLock('a', throwing)).rejects.toBe(error);
      expect(await isFree(other, 'a')).toBe(true);
    });

    it('tells a held lock from a callback that gave nothing', async () => {
      const { locks, other } = await twoNodes();
      expect(await locks.tryWithLock('a', () => {})).toEqual({ acquired: true });
      await other.acquire('a');
      expect(await locks.tryWithLock('a', () => 1)).toEqual({ acquired: false });
      expect(await other.tryWithLock('a', () => 1)).toEqual({ acquired: false });
    });

    it('waits for all of wait, then names the lock', async () => {
      const { locks, other } = await twoNodes({ wait: '150ms' });
      await other.acquire('a');
      for (const node of [locks, other]) {
        const began = performance.now();
        const error = await node.acquire('a', node === other ? { wait: 150 } : {}).catch((e) => e);
        expect(performance.now() - began).toBeGreaterThanOrEqual(150);
        expect(error).toBeInstanceOf(LockTimeoutError);
        expect(error).toMatchObject({ lockName: 'a', message: expect.stringContaining('150 ms') });
      }
    });

    it('stops waiting when the signal aborts, and leaves nothing taken', async () => {
      const { locks, other } = await twoNodes();
      const held = await other.acquire('b');
      const controller = new AbortController();
      const waiting = locks.acquire(['a', 'b'], { wait: '40d', signal: controller.signal });
      await waitFor(async () => !(await isFree(other, 'a')));
      controller.abort(new Error('gone'));
      await expect(waiting).rejects.toThrow('gone');
      await held.release();
      expect(await other.tryWithLock(['a', 'b'], () => {})).toEqual({ acquired: true });
    });

    it('gives back a grant that arrives for a caller who has left', async () => {
      const { locks, other } = await twoNodes();
      const controller = new AbortController();
      const { acquire } = TypeOrmLockProvider.prototype;
      const granted = deferred<unknown>();
      jest.spyOn(TypeOrmLockProvider.prototype, 'acquire').mockImplementationOnce(function (
        this: TypeOrmLockProvider,
        ...values
      ) {
        controller.abort(new Error('gone'));
        return acquire.apply(this, values).finally(() => granted.resolve(true));
      });
      await expect(locks.acquire('a', { signal: controller.signal })).rejects.toThrow('gone');
      await granted.promise;
      await waitFor(() => isFree(other, 'a'));
    });

    it('releases a handle at the end of await using, and only once', async () => {
      const { locks, other, warnings } = await twoNodes();
      let handle;
      {
        await using lock = await locks.acquire('a');
        handle = lock;
        expect(await isFree(other, 'a')).toBe(false);
      }
      const successor = await other.acquire('a', { wait: 0 });
      expect(await handle.release()).toBe(true);
      await expect(handle.extend()).rejects.toThrow('it was released');
      expect(await successor.release()).toBe(true);
      expect(warnings).toEqual([]);
    });

    it.each([
      ['', {}, 'not blank'],
      ['  ', {}, 'not blank'],
      [undefined, {}, 'got undefined'],
      [['a', 7], {}, 'got 7'],
      [[], {}, '1 to 1000 names'],
      ['x'.repeat(256), {}, 'longer than 255'],
      ['a\0', {}, 'NUL'],
      ['a', { lockAtMostFor: '1s', lockAtLeastFor: '2s' }, 'is above lockAtMostFor'],
      ['a', { lockAtMostFor: 0 }, 'at least 1 ms'],
      ['a', { lockAtLeastFor: '366d' }, 'at most 365 days'],
      ['a', { wait: 'soon' }, 'soon'],
      ['a', { timeout: 5 }, 'unknown key "timeout"'],
      ['a', { signal: true }, 'AbortSignal'],
    ])('refuses the name %j with %j', async (name: any, options: any, cause) => {
      const { locks, dataSource } = await openLocks(await ownTableOn(sqlite).create());
      const error = await locks.withLock(name, () => {}, options).catch((e) => e);
      expect(error).toBeInstanceOf(InvalidLockError);
      expect(error.message).toContain(cause);
      expect(await dataSource.query('SELECT name FROM sqlite_master')).toEqual([]);
    });
  });

  describe('time limits', () => {
    it('keeps a lock for lockAtLeastFor, without holding up its caller', async () => {
      const { locks, other } = await twoNodes();
      await locks.withLock('long', () => {}, { lockAtLeastFor: 'PT10M' });
      expect([await isFree(other, 'long'), await isFree(locks, 'long')]).toEqual([false, false]);
      const began = performance.now();
      await locks.withLock('short', () => {}, { lockAtLeastFor: 200 });
      await other.acquire('short');
      expect(performance.now() - began).toBeGreaterThanOrEqual(198);
    });

    it('renews up to lockAtMostFor, then lets the next in, here as elsewhere', async () => {
      const { locks, warnings } = await twoNodes({ lease: 1500 });
      await isFree(locks, 'warm-up');
      const began = performance.now();
      const finish = deferred<string>();
      const entered = deferred<AbortSignal>();
      const hung = locks.withLock('a', (lock) => (entered.resolve(lock.signal), finish.promise), {
        lockAtMostFor: 2000,
      });
      const signal = await entered.promise;
      const next = await locks.acquire('a');
      expect(performance.now() - began).toBeGreaterThanOrEqual(1998);
      expect(signal.reason.message).toContain('lockAtMostFor has passed');
      finish.resolve('late');
      await expect(hung).rejects.toMatchObject({ name: 'LockLostError', value: 'late' });
      expect(warnings).toEqual([]);
      expect(await next.release()).toBe(true);
    });

    it('knows of a loss at once after a blocked event loop', async () => {
      const { locks } = await twoNodes({ lease: 500 });
      const call = locks.withLock('a', async () => {
        block(500);
        expect(() => assertLocked()).toThrow(LockLostError);
        await expect(locks.withLock('a', () => {})).rejects.toThrow(LockLostError);
      });
      await expect(call).rejects.toThrow(LockLostError);
    });

    it('outlasts both the lease and lockAtMostFor once extended', async () => {
      const { locks, other } = await twoNodes({ lease: 600 });
      const lock = await locks.acquire('a', { lockAtMostFor: 700 });
      await lock.extend('40d');
      block(750);
      expect(await isFree(other, 'a')).toBe(false);
      expect(lock.signal.aborted).toBe(false);
      expect(await lock.release()).toBe(true);
    });

    it('aborts the signal when an operator deletes the row', async () => {
      const { locks, dataSource } = await twoNodes({ lease: 1500 });
      const lock = await locks.acquire(['a', 'b']);
      await dataSource.query("DELETE FROM scheduler_lock WHERE name = 'b'");
      expect(await aborted(lock.signal)).toMatchObject({
        lockName: 'b',
        message: expect.stringContaining('removed'),
      });
      expect(await lock.release()).toBe(false);
      expect(await dataSource.query('SELECT name FROM scheduler_lock')).toEqual([]);
    });

    it('tells holders and waiters of a shutdown, and leaves the lock to expire', async () => {
      const { locks, locker, other } = await twoNodes();
      const lock = await locks.acquire('a');
      const waiting = locks.acquire('a', { wait: Infinity }).catch((error) => error.message);
      await locker.close();
      expect(lock.signal.reason.message).toContain('shut down');
      expect(await waiting).toContain('shut down');
      expect(await isFree(other, 'a')).toBe(false);
    });
  });

  describe('a lock that only its release finds gone', () => {
    async function withOperator() {
      const node = await twoNodes();
      return { ...node, remove: () => node.dataSource.query('DELETE FROM scheduler_lock') };
    }

    it('rejects the call, with its result', async () => {
      const { locks, remove } = await withOperator();
      const call = locks.withLock(['a', 'b'], async () => (await remove(), 'paid'));
      await expect(call).rejects.toMatchObject({ name: 'LockLostError', value: 'paid' });
    });

    it("leaves the work's own error, and is logged", async () => {
      const { locks, remove, warnings } = await withOperator();
      const call = locks.withLock('a', () => remove().then(() => Promise.reject(new Error('no'))));
      await expect(call).rejects.toThrow(/^no$/);
      expect(warnings).toEqual([expect.stringContaining('Lock "a" is no longer held')]);
    });

    it('fails the end of await using', async () => {
      const { locks, remove } = await withOperator();
      const guarded = async () => {
        await using lock = await locks.acquire('a');
        await remove();
        expect(lock.signal.aborted).toBe(false);
      };
      await expect(guarded()).rejects.toThrow(LockLostError);
    });
  });

  describe('several names', () => {
    it('takes all or none', async () => {
      const { locks, other } = await twoNodes();
      await other.acquire('b');
      expect(await locks.tryWithLock(['c', 'b', 'a'], () => {})).toEqual({ acquired: false });
      await expect(locks.acquire(['a', 'b'], { wait: 20 })).rejects.toMatchObject({
        lockName: 'b',
      });
      expect([await isFree(other, 'a'), await isFree(other, 'c')]).toEqual([true, true]);
    });

    it('takes each once, in an order that no locale changes', async () => {
      const { locks } = await twoNodes();
      const lock = await locks.acquire(['b', 'ä', 'a', 'B', 'a']);
      expect(lock.names).toEqual(['B', 'a', 'b', 'ä']);
      expect(lock.fencingToken).toBe(lock.fencingTokenOf('ä'));
      expect(lock.fencingToken).toBeGreaterThan(lock.fencingTokenOf('B'));
      expect(() => lock.fencingTokenOf('c')).toThrow(InvalidLockError);
    });
  });

  describe('inside a callback', () => {
    it('shares the lock with nested calls, whose end does not release it', async () => {
      const { locks, other } = await twoNodes();
      await locks.withLock('a', async (outer) => {
        const inner = await locks.withLock(['b', 'a'], (lock) => lock.fencingTokenOf('a'));
        expect(inner).toBe(outer.fencingToken);
        expect(await isFree(locks, 'a')).toBe(true);
        await (await locks.acquire('a', { wait: 0 })).release();
        expect([await isFree(other, 'a'), await isFree(other, 'b')]).toEqual([false, true]);
      });
      expect(await isFree(other, 'a')).toBe(true);
    });

    it('keeps the lock for a nested call that was not awaited', async () => {
      const { locks, other } = await twoNodes();
      const finish = deferred();
      let nested: Promise<void> | undefined;
      await locks.withLock('a', () => void (nested = locks.withLock('a', () => finish.promise)));
      expect(await isFree(other, 'a')).toBe(false);
      finish.resolve();
      await nested;
      expect(await isFree(other, 'a')).toBe(true);
    });

    it('gives nothing to code that the callback left behind', async () => {
      const { locks, other } = await twoNodes();
      const later = deferred();
      let leftBehind: Promise<boolean> | undefined;
      await locks.withLock('a', () => {
        leftBehind = later.promise.then(() => {
          expect(() => assertLocked()).toThrow(NotLockedError);
          return isFree(locks, 'a');
        });
      });
      await other.acquire('a');
      later.resolve();
      expect(await leftBehind).toBe(false);
    });

    it('passes assertLocked, for its own names and its own app', async () => {
      const { locks, other } = await twoNodes();
      expect(() => locks.assertLocked()).toThrow(NotLockedError);
      await locks.withLock('a', (outer) =>
        locks.withLock('b', (inner) => {
          expect(assertLocked()).toBe(inner);
          expect(locks.assertLocked('a')).toBe(outer);
          expect(() => assertLocked('c')).toThrow('must run under the lock "c"');
          expect(() => other.assertLocked('a')).toThrow(NotLockedError);
        }),
      );
    });
  });

  describe('waiters in one process', () => {
    it('are served in order, and a thousand ask the store as one', async () => {
      const { locks, other } = await twoNodes({ wait: Infinity });
      const held = await other.acquire('a');
      const acquire = jest.spyOn(TypeOrmLockProvider.prototype, 'acquire');
      const served: number[] = [];
      const numbers = Array.from({ length: 1000 }, (_, index) => index);
      const began = performance.now();
      const all = Promise.all(numbers.map((n) => locks.withLock('a', () => served.push(n))));
      await waitFor(() => acquire.mock.calls.length >= 15);
      // After its first few tries, one waiter asks every 20 to 40 ms.
      expect(acquire.mock.calls.length).toBeLessThan(6 + (performance.now() - began) / 20);
      await held.release();
      const whileHeld = acquire.mock.calls.length;
      await all;
      expect(served).toEqual(numbers);
      expect(acquire.mock.calls.length - whileHeld).toBeLessThanOrEqual(1000);
    });

    it.each([1, 20])('let another node in, though %i of them never stop', async (count) => {
      const { locks, other } = await twoNodes({ wait: Infinity });
      const entered = deferred();
      let stop = false;
      let gaps = 0;
      const loops = Array.from({ length: count }, async () => {
        while (!stop) await locks.withLock('a', () => entered.resolve());
      });
      // The other node is let in only where the name stays free for a whole round of its polling.
      const { release, acquire } = TypeOrmLockProvider.prototype;
      let freedAt = Infinity;
      jest.spyOn(TypeOrmLockProvider.prototype, 'release').mockImplementation(function (
        this: TypeOrmLockProvider,
        ...values
      ) {
        return release.apply(this, values).finally(() => (freedAt = performance.now()));
      });
      jest.spyOn(TypeOrmLockProvider.prototype, 'acquire').mockImplementation(function (
        this: TypeOrmLockProvider,
        ...values
      ) {
        if (performance.now() - freedAt >= 60) gaps++;
        return acquire.apply(this, values);
      });
      await entered.promise;
      await waitFor(() => gaps >= 2);
      await other.withLock('a', () => (stop = true));
      await Promise.all(loops);
    });
  });
});
