import { randomUUID } from 'node:crypto';
import type { LockProvider } from '../../lib/locks/lock-provider.js';
import { waitFor } from '../support/wait.js';
import { describeEachStore, openProvider } from './stores.js';

const LONG = 600_000;

const claimOf = (name: string) => ({ name, owner: randomUUID() });

describeEachStore('a lock provider', (store) => {
  let one: LockProvider;
  let other: LockProvider;

  beforeAll(async () => {
    const place = await store.create();
    [one, other] = await Promise.all([openProvider(place), openProvider(place)]);
  });

  async function takeWhenFree(name: string) {
    const claim = claimOf(name);
    return { claim, token: await waitFor(() => other.acquire(claim, LONG)) };
  }

  it('grants a name to one owner until it is released', async () => {
    const claim = claimOf('basic');
    expect(await one.acquire(claim, LONG)).toBeGreaterThan(0);
    expect(await one.acquire(claimOf('basic'), LONG)).toBeNull();
    expect(await other.acquire(claimOf('basic'), LONG)).toBeNull();
    expect(await other.acquire(claimOf('another'), LONG)).not.toBeNull();
    expect(await one.release(claim, 0)).toBe(true);
    expect(await other.acquire(claimOf('basic'), LONG)).not.toBeNull();
  });

  it('grants a repeated request, as a client sends after a reconnect', async () => {
    const claim = claimOf('repeated');
    const first = await one.acquire(claim, LONG);
    expect(await one.acquire(claim, LONG)).toBeGreaterThanOrEqual(first!);
  });

  it('lets only the owner extend or release', async () => {
    const claim = claimOf('owned');
    await one.acquire(claim, LONG);
    expect(await other.extend(claimOf('owned'), LONG)).toBe(false);
    expect(await other.release(claimOf('owned'), 0)).toBe(false);
    expect(await other.release(claimOf('owned'), 1)).toBe(false);
    expect(await other.release(claimOf('never taken'), 0)).toBe(false);
    expect(await other.acquire(claimOf('owned'), LONG)).toBeNull();
    expect(await one.extend(claim, LONG)).toBe(true);
  });

  it('frees a lock at its expiry and no sooner, and shuts its old owner out', async () => {
    const stale = claimOf('expiring');
    const began = performance.now();
    const staleToken = await one.acquire(stale, 200);
    const { claim, token } = await takeWhenFree('expiring');
    expect(performance.now() - began).toBeGreaterThanOrEqual(198);
    expect(token).toBeGreaterThan(staleToken!);
    expect(await one.extend(stale, LONG)).toBe(false);
    expect(await one.release(stale, 0)).toBe(false);
    expect(await one.acquire(stale, LONG)).toBeNull();
    expect(await other.release(claim, 0)).toBe(true);
  });

  it('does not revive an expired lock', async () => {
    const claim = claimOf('lapsed');
    await one.acquire(claim, 20);
    await one.acquire(claimOf('timer 1'), 30);
    await takeWhenFree('timer 1');
    expect(await one.extend(claim, LONG)).toBe(false);
    expect(await one.release(claim, LONG)).toBe(false);
    expect(await other.acquire(claimOf('lapsed'), LONG)).not.toBeNull();
  });

  it('extends a lock, and never shortens it', async () => {
    const claim = claimOf('extended');
    // On a loaded machine the lock may lapse between the two calls.
    await waitFor(async () => (await one.acquire(claim, 200)) && one.extend(claim, LONG));
    expect(await one.extend(claim, 1)).toBe(true);
    await one.acquire(claimOf('timer 2'), 210);
    await takeWhenFree('timer 2');
    expect(await other.acquire(claimOf('extended'), LONG)).toBeNull();
  });

  it('extends many locks at once, each by its own time and only for its owner', async () => {
    const [long, short, kept, foreign] = ['long', 'short', 'kept', 'foreign'].map((name) =>
      claimOf(`many ${name}`),
    );
    await one.acquire(kept, LONG);
    await one.acquire(foreign, LONG);
    const extensions = [
      { claim: long, ttl: LONG },
      { claim: claimOf(foreign.name), ttl: LONG },
      { claim: short, ttl: 300 },
      { claim: claimOf('many never taken'), ttl: LONG },
      { claim: kept, ttl: 1 },
    ];
    // On a loaded machine the locks may lapse between the calls.
    const extended = await waitFor(async () => {
      await Promise.all([one.acquire(long, 200), one.acquire(short, 200)]);
      const replies = await one.extendMany!(extensions);
      return replies[0] && replies[2] && replies;
    });
    expect(extended).toEqual([true, false, true, false, true]);
    await takeWhenFree(short.name);
    expect(await other.acquire(claimOf(long.name), LONG)).toBeNull();
    expect(await other.acquire(claimOf(kept.name), LONG)).toBeNull();
  });

  it('keeps a released lock for keepFor, whatever its owner sends later', async () => {
    const claim = claimOf('kept');
    await one.acquire(claim, LONG);
    const began = performance.now();
    expect(await one.release(claim, 200)).toBe(true);
    expect(await one.extend(claim, LONG)).toBe(false);
    expect(await one.release(claim, 0)).toBe(false);
    await takeWhenFree('kept');
    expect(performance.now() - began).toBeGreaterThanOrEqual(198);
  });

  it('takes a lock for a year', async () => {
    const claim = claimOf('year');
    await one.acquire(claim, 365 * 86_400_000);
    expect(await other.acquire(claimOf('year'), LONG)).toBeNull();
    expect(await one.release(claim, 0)).toBe(true);
  });

  it('has one holder at a time, and growing tokens, under contention', async () => {
    const tokens: number[] = [];
    let holders = 0;
    let most = 0;
    const contend = async (provider: LockProvider) => {
      while (tokens.length < 100) {
        const claim = claimOf('contended');
        const token = await provider.acquire(claim, LONG);
        if (token !== null) {
          most = Math.max(most, ++holders);
          tokens.push(token);
        }
        await new Promise(setImmediate);
        if (token === null) continue;
        holders--;
        expect(await provider.release(claim, 0)).toBe(true);
      }
    };
    await Promise.all([one, other, one, other, one, other].map(contend));
    expect(most).toBe(1);
    expect(tokens.every(Number.isSafeInteger)).toBe(true);
    expect(tokens).toEqual([...new Set(tokens)].sort((a, b) => a - b));
  });

  it('keeps any text as a name, up to its limit', async () => {
    const limit = one.maxNameLength ?? 255;
    const names = [
      "o'; DROP TABLE shedlock; --",
      'back\\slash ? $1 %_',
      '{braces}:and:colons',
      '注文 🔒',
      '注文 🔓',
      `${'🔒'.repeat(limit - 1)}a`,
      `${'🔒'.repeat(limit - 1)}b`,
    ];
    // Some collations of a ShedLock table take all emoji for one letter.
    for (const name of names.filter((each) => limit === 255 || each !== '注文 🔓')) {
      const claim = { name, owner: randomUUID().padEnd(150, 'x') };
      expect(await one.acquire(claim, LONG)).not.toBeNull();
      expect(await other.acquire(claimOf(name), LONG)).toBeNull();
      expect(await one.release(claim, LONG)).toBe(true);
    }
  });
});
