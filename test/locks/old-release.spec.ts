import { startOldProcess } from '../support/old-release.js';
import { describeEachStore, isFree, openLocks } from './stores.js';

describeEachStore('a node of the old release', (store) => {
  it('shares locks and their growing tokens with one of this release', async () => {
    const place = await store.create();
    const old = startOldProcess('test/locks/fixtures/node.ts', place);
    await old.request('boot', 60_000);
    const { locks } = await openLocks(place);

    const first = await locks.acquire(['a', 'b']);
    await first.extend();
    expect(await old.request('isFree', 'a')).toBe(false);
    await first.release();

    const token = await old.request('acquire', 'a');
    expect(token).toBeGreaterThan(first.fencingTokenOf('a'));
    expect(await isFree(locks, 'a')).toBe(false);
    expect(await old.request('release')).toBe(true);
    expect((await locks.acquire('a')).fencingToken).toBeGreaterThan(token);
  });
});
