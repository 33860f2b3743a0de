import { spawnSync } from 'node:child_process';
import { Cluster } from 'ioredis';
import { RedisLockProvider } from 'nestjs-distributed-schedule/redis';
import { createCluster } from 'redis';
import { freePort, Server } from '../support/server-process.js';
import { onCleanup } from '../support/cleanup.js';
import { redisUrl, sqlite } from '../support/databases.js';
import { waitFor } from '../support/wait.js';
import { connectRedis } from './redis-clients.js';
import { countRoundTrips } from './round-trips.js';
import { isFree, openLocks } from './stores.js';

const canStartRedis = redisUrl !== undefined && spawnSync('redis-server', ['-v']).status === 0;

/** One node that has every slot, which refuses keys of two slots as a larger cluster does. */
async function startCluster(): Promise<number> {
  const [port, busPort] = [await freePort(), await freePort()];
  const url = `redis://127.0.0.1:${port}`;
  const settings = `--bind 127.0.0.1 --port ${port} --cluster-port ${busPort} --cluster-enabled yes`;
  await new Server('Redis').start({
    command: ['redis-server', ...settings.split(' '), '--cluster-announce-ip', '127.0.0.1'],
    ping: async () => (await connectRedis('ioredis', url)).close(),
    stopSignal: 'SIGTERM',
    crashSignal: 'SIGKILL',
  });
  const { client, close }: any = await connectRedis('ioredis', url);
  onCleanup(close);
  await client.call('CLUSTER', 'ADDSLOTSRANGE', 0, 16383);
  await waitFor(async () => (await client.call('CLUSTER', 'INFO')).includes('cluster_state:ok'));
  return port;
}

(canStartRedis ? it : it.skip)('keeps locks in a Redis Cluster, with either client', async () => {
  const port = await startCluster();
  const ioredis = new Cluster([{ host: '127.0.0.1', port }]);
  onCleanup(() => ioredis.disconnect());
  const nodeRedis = createCluster({ rootNodes: [{ url: `redis://127.0.0.1:${port}` }] });
  await nodeRedis.connect();
  onCleanup(() => nodeRedis.destroy());
  const place = { database: await sqlite.create() };
  const { locks: one } = await openLocks(place, { provider: new RedisLockProvider(ioredis) });
  const { locks: other } = await openLocks(place, { provider: new RedisLockProvider(nodeRedis) });

  let token = 0;
  for (const [holder, rival] of [
    [one, other],
    [other, one],
  ]) {
    const lock = await holder.acquire(['a', 'b'], { wait: 0 });
    expect(lock.fencingTokenOf('a')).toBeGreaterThan(token);
    token = lock.fencingTokenOf('a');
    await lock.extend();
    expect(await isFree(rival, 'b')).toBe(false);
    expect(await lock.release()).toBe(true);
  }

  // This client refuses the keys itself, in words of its own.
  const pipelining = new Cluster([{ host: '127.0.0.1', port }], {
    enableAutoPipelining: true,
    keyPrefix: 'shop:',
  });
  onCleanup(() => pipelining.disconnect());
  const { locks: third } = await openLocks(place, { provider: new RedisLockProvider(pipelining) });
  const free = await Promise.all(['a', 'b', 'c'].map((name) => isFree(third, name)));
  expect(free).toEqual([true, true, true]);

  // Keys of many slots cannot share a script, so their renewals must share round trips.
  const link = await countRoundTrips({ host: '127.0.0.1', port });
  const address = { host: '127.0.0.1', port: link.port };
  const far = { [`127.0.0.1:${port}`]: address };
  const farIoredis = new Cluster([address], { natMap: far });
  onCleanup(() => farIoredis.disconnect());
  const farNodeRedis = createCluster({ rootNodes: [{ socket: address }], nodeAddressMap: far });
  await farNodeRedis.connect();
  onCleanup(() => farNodeRedis.destroy());
  link.delay = 20;
  for (const [index, client] of [farIoredis, farNodeRedis].entries()) {
    const { locks } = await openLocks(place, { provider: new RedisLockProvider(client) });
    await isFree(locks, 'warm-up');
    const names = Array.from({ length: 3000 }, (_, number) => `${index}:${number}`);
    const held = await Promise.all(names.map((name) => locks.acquire(name)));
    link.count = 0;
    await Promise.all(held.map((lock) => lock.extend()));
    expect(link.count).toBeGreaterThan(0);
    expect(link.count).toBeLessThan(100);
  }
});
