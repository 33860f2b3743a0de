import type { LockModuleOptions } from '../../lib/locks/setup/create-locker.js';
import { LockLostError, LockStoreError, LockTimeoutError } from '../../lib/locks/errors.js';
import type { LockProvider } from '../../lib/locks/lock-provider.js';
import { onCleanup } from '../support/cleanup.js';
import { sqlite } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';
import { aborted, block, isFree, openLocks, openProvider, ownTableOn } from './stores.js';

type Call = 'acquire' | 'extend' | 'release';

/** Two nodes. A call of the first can be held back on its way to the store. */
async function twoNodes(options: LockModuleOptions = {}) {
  const place = await ownTableOn(sqlite).create();
  const real = await openProvider(place);
  const gates = new Map<Call, (send: () => Promise<unknown>) => Promise<unknown>>();
  const relay = (call: Call) => (claim, time) => {
    const gate = gates.get(call);
    gates.delete(call);
    const send = () => real[call](claim, time);
    return gate ? gate(send) : send();
  };
  const provider = {
    acquire: relay('acquire'),
    extend: relay('extend'),
    release: relay('release'),
    close: () => real.close!(),
  } as LockProvider;

  /** Resolves when the next such call is made, with a function that lets it go on. */
  const holdBack = (call: Call) =>
    new Promise<() => Promise<unknown>>((made) =>
      gates.set(call, (send) => {
        const reply = deferred<unknown>();
        made(() => (send().then(reply.resolve, reply.reject), reply.promise));
        return reply.promise;
      }),
    );
  const { locks: other } = await openLocks(place);
  return { ...(await openLocks(place, { provider, ...options })), other, holdBack };
}

describe('a release', () => {
  it.each([0, '10m'])('is not undone by a late renewal (lockAtLeastFor %s)', async (least: any) => {
    const { locks, holdBack, warnings } = await twoNodes({ lease: 3000 });
    const renewal = holdBack('extend');
    const lock = await locks.acquire('a', { lockAtLeastFor: least });
    const send = await renewal;
    expect(await lock.release()).toBe(true);
    expect(await send()).toBe(false);
    expect(await isFree(locks, 'a')).toBe(least === 0);
    expect([lock.signal.aborted, warnings]).toEqual([false, []]);
  });

  it('that arrives after the lease is no loss, as the work had ended', async () => {
    const { locks, other, holdBack } = await twoNodes({ lease: 1000 });
    const release = holdBack('release');
    const call = locks.withLock('a', () => 'paid');
    const send = await release;
    await other.acquire('a');
    expect([await send(), await call]).toEqual([false, 'paid']);
  });

  it('fails an extension that it overtakes', async () => {
    const { locks, holdBack } = await twoNodes();
    const lock = await locks.acquire('a');
    const extension = holdBack('extend');
    const extending = lock.extend('1h').catch((error) => error);
    await lock.release();
    await (
      await extension
    )();
    expect(await extending).toBeInstanceOf(LockLostError);
  });

  it('that is under way does not make the lock look held', async () => {
    const { locks, holdBack } = await twoNodes();
    const lock = await locks.acquire('a');
    const release = holdBack('release');
    const releasing = lock.release();
    const free = isFree(locks, 'a');
    await new Promise(setImmediate);
    await (
      await release
    )();
    expect([await releasing, await free]).toEqual([true, true]);
  });

  it("by the signal's listener, during a release, leaves an enclosing lock alone", async () => {
    const { locks, other } = await twoNodes();
    await locks.withLock('outer', async () => {
      const inner = await locks.acquire(['outer', 'inner'], { lockAtMostFor: 1000 });
      inner.signal.addEventListener('abort', () => void inner.release());
      block(1000);
      expect(await inner.release()).toBe(false);
      expect(await isFree(other, 'outer')).toBe(false);
    });
  });
});

describe('lockAtLeastFor', () => {
  it('keeps none of several names that were not all granted', async () => {
    const { locks, other } = await twoNodes();
    await other.acquire('b');
    const options = { lockAtLeastFor: '10m' } as const;
    expect(await locks.tryWithLock(['a', 'b'], () => {}, options)).toEqual({ acquired: false });
    expect(await isFree(other, 'a')).toBe(true);
  });

  it('does not keep a grant for a caller who has left', async () => {
    const { locks, holdBack } = await twoNodes();
    const controller = new AbortController();
    const request = holdBack('acquire');
    const taking = locks.acquire('a', { lockAtLeastFor: '10m', signal: controller.signal });
    const send = await request;
    controller.abort(new Error('gone'));
    await expect(taking).rejects.toThrow('gone');
    expect(await send()).toBeGreaterThan(0);
    await expect(locks.withLock('a', () => 'free', { wait: '5s' })).resolves.toBe('free');
  });

  it('keeps all of several names that were', async () => {
    const { locks, other } = await twoNodes();
    await locks.withLock(['a', 'b'], () => {}, { lockAtLeastFor: '10m' });
    expect([await isFree(other, 'a'), await isFree(other, 'b')]).toEqual([false, false]);
  });
});

describe('lockAtMostFor', () => {
  it('counts from the last of several grants, and then ends them all', async () => {
    const { locks, other } = await twoNodes();
    const held = await other.acquire('b');
    const taking = locks.acquire(['a', 'b'], { lockAtMostFor: 1500 });
    await waitFor(async () => !(await isFree(other, 'a')));
    await expect(other.acquire('a', { wait: 1600 })).rejects.toThrow(LockTimeoutError);
    const releasedAt = performance.now();
    await held.release();
    const lock = await taking;
    await other.acquire('a');
    expect(performance.now() - releasedAt).toBeGreaterThanOrEqual(1498);
    expect(await aborted(lock.signal)).toBeInstanceOf(LockLostError);
    await other.acquire('b');
  });
});

describe('a grant', () => {
  it('that arrives after its lease runs no work, and is given back', async () => {
    const { locks, other, holdBack } = await twoNodes({ lease: 500 });
    const work = jest.fn();
    const request = holdBack('acquire');
    const call = locks.withLock('a', work).catch((error) => error);
    const send = await request;
    block(500);
    await send();
    expect(await call).toBeInstanceOf(LockLostError);
    expect(work).not.toHaveBeenCalled();
    expect(await isFree(other, 'a')).toBe(true);
  });

  it('that is lost while a later name is waited for ends the wait', async () => {
    const { locks, other, dataSource } = await twoNodes({ lease: 1500 });
    await other.acquire('c');
    const call = locks.acquire(['a', 'b', 'c'], { wait: '20s' }).catch((error) => error);
    await waitFor(async () => !(await isFree(other, 'b')));
    await dataSource.query("DELETE FROM scheduler_lock WHERE name = 'a'");
    expect(await call).toMatchObject({ name: 'LockLostError', lockName: 'a' });
    expect(await isFree(other, 'b')).toBe(true);
  });
});

describe('timers that fire early', () => {
  beforeEach(() => {
    const original = setTimeout;
    const early = (callback, ms, ...values) => original(callback, ms * 0.8, ...values);
    const spy = jest.spyOn(globalThis, 'setTimeout').mockImplementation(early as any);
    onCleanup(() => spy.mockRestore());
  });

  it('end no wait before its deadline, for an outer or a nested call', async () => {
    const { locks } = await twoNodes();
    const expectFullWait = async (name: string) => {
      await locks.acquire(name);
      const began = performance.now();
      await expect(locks.acquire(name, { wait: 300 })).rejects.toThrow(LockTimeoutError);
      expect(performance.now() - began).toBeGreaterThanOrEqual(300);
    };
    await expectFullWait('outer');
    await locks.withLock('nested', () => expectFullWait('nested'));
  });

  it('still abort the signal at the end of lockAtMostFor, and not before', async () => {
    const { locks } = await twoNodes();
    const began = performance.now();
    const { signal } = await locks.acquire('a', { lockAtMostFor: 1000 });
    expect(await aborted(signal)).toBeInstanceOf(LockLostError);
    expect(performance.now() - began).toBeGreaterThanOrEqual(900);
  });

  it('lose no renewal', async () => {
    const { locks, other } = await twoNodes({ lease: 1500 });
    const lock = await locks.acquire('a');
    await expect(other.acquire('a', { wait: 2100 })).rejects.toThrow(LockTimeoutError);
    expect(await lock.release()).toBe(true);
  });
});

describe('a shutdown', () => {
  it('lets a release that is under way reach the store', async () => {
    const { locks, locker, other, holdBack } = await twoNodes();
    const lock = await locks.acquire('a');
    const release = holdBack('release');
    const releasing = lock.release();
    const closing = locker.close();
    await new Promise(setImmediate);
    void (await release)().catch(() => {});
    await closing;
    expect([await releasing, await isFree(other, 'a')]).toEqual([true, true]);
  });

  it('gives back a grant that is under way, and runs no work', async () => {
    const { locks, locker, other, holdBack } = await twoNodes();
    const work = jest.fn();
    const request = holdBack('acquire');
    const call = locks.withLock('a', work).catch((error) => error);
    const send = await request;
    const closing = locker.close();
    await new Promise(setImmediate);
    const granting = send();
    await closing;
    expect(await granting).toBeGreaterThan(0);
    expect(await call).toBeInstanceOf(LockStoreError);
    expect(work).not.toHaveBeenCalled();
    expect(await isFree(other, 'a')).toBe(true);
  });

  it('gives back the first names of a call that still waits', async () => {
    const { locks, locker, other } = await twoNodes();
    await other.acquire('b');
    const call = locks.acquire(['a', 'b'], { lockAtLeastFor: '10m' }).catch((error) => error);
    await waitFor(async () => !(await isFree(other, 'a')));
    await locker.close();
    expect(await call).toMatchObject({ message: expect.stringContaining('shut down') });
    expect(await isFree(other, 'a')).toBe(true);
  });

  it('does not wait longer than storeTimeout for a silent store', async () => {
    const { locks, locker, holdBack } = await twoNodes({ storeTimeout: 500 });
    const request = holdBack('acquire');
    const call = locks.acquire('a').catch((error) => error);
    await request;
    await locker.close();
    expect(await call).toBeInstanceOf(LockStoreError);
  });
});
