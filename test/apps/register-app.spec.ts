import type { DataSourceOptions } from 'typeorm';
import { KEPT_UNUSED_APPS, registerApp } from '../../lib/cluster/register-app.js';
import { sql } from '../../lib/store/sql.js';
import { readApps } from '../../lib/store/queries/apps.js';
import { deleteNode } from '../../lib/store/queries/nodes.js';
import { newToken, type Store } from '../../lib/store/store.js';
import { KEPT_UNUSED_WORK, KEPT_VERSIONS, type WorkCode } from '../../lib/task/nodes/app-record.js';
import { openStore } from '../store/open-store.js';
import { describeEachDatabase } from '../support/databases.js';

const job = (name: string, hash: string): WorkCode => ({ kind: 'job', name, hash });

describeEachDatabase('the record of apps', (kind) => {
  let options: DataSourceOptions;
  let store: Store;

  beforeEach(async () => {
    options = await kind.create();
    ({ store } = await openStore(options));
  });

  async function join(): Promise<string> {
    const id = newToken();
    await store.connection.query(sql`
      INSERT INTO ${store.tables.node} (namespace, id, label, started_at, seen_at, expires_at, details)
      VALUES ('default', ${id}, 'node', 0, 0, ${Date.now() + 3_600_000}, '{}')`);
    return id;
  }

  async function boot(packageName: string, ...work: WorkCode[]): Promise<string> {
    const id = await join();
    await registerApp(store, { id, app: { packageName }, work });
    return id;
  }

  async function bootAndLeave(packageName: string, ...work: WorkCode[]): Promise<void> {
    await deleteNode(store, await boot(packageName, ...work));
  }

  it('lets exactly one of several apps pass that register at once', async () => {
    const stores = [store, (await openStore(options)).store, (await openStore(options)).store];
    for (let round = 0; round < 20; round++) {
      const ids = await Promise.all(stores.map(join));
      const results = await Promise.all(
        stores.map((own, index) => {
          const work = [job(`job-${round}`, `code-${index}`)];
          return registerApp(own, {
            id: ids[index]!,
            app: { packageName: `app-${index}` },
            work,
          }).then(
            () => 'passed',
            (error: Error) => error.name,
          );
        }),
      );
      expect(results.sort()).toEqual(['InvalidTaskError', 'InvalidTaskError', 'passed']);
    }
  });

  it('stores nothing of a refused node, even if that node is killed before it leaves', async () => {
    await boot('shop', job('clean', 'a'));
    const { apps } = await readApps(store);
    await expect(boot('billing', job('clean', 'b'))).rejects.toThrow('has other code');
    expect((await readApps(store)).apps).toEqual(apps);
    await boot('shop', job('clean', 'a'));
  });

  it('compares each name by itself, and a job with no handler', async () => {
    await boot('shop', job('shared', 'a'), job('clean', 'b'));
    await boot('billing', job('shared', 'a'), { kind: 'handler', name: 'clean', hash: 'c' });
    await expect(boot('billing', job('shared', 'a'), job('clean', 'c'))).rejects.toThrow(
      /tasks: the app "shop" \(node "node"\) has other code for the job "clean"\. /,
    );
  });

  it('frees a name once no live node of the other app has it', async () => {
    const old = await boot('shop', job('clean', 'a'));
    await boot('shop', job('clean-carts', 'a'));
    await expect(boot('billing', job('clean', 'b'))).rejects.toThrow('has other code');
    await deleteNode(store, old);
    await boot('billing', job('clean', 'b'));
  });

  it('knows shared code although the two apps never ran it at the same time', async () => {
    await bootAndLeave('api', job('library', 'v1'));
    await boot('api', job('library', 'v2'));
    await boot('worker', job('library', 'v1'));
  });

  it('knows shared code after more releases than it keeps', async () => {
    await bootAndLeave('api', job('library', 'v0'));
    await bootAndLeave('worker', job('library', 'v0'));
    for (const name of ['api', 'worker']) {
      for (let release = 1; release <= KEPT_VERSIONS + 1; release++) {
        await bootAndLeave(name, job('library', `${name}-${release}`));
      }
    }
    await boot('api', job('library', 'api-last'));
    await boot('worker', job('library', 'worker-last'));
    for (const { work } of (await readApps(store)).apps) {
      expect(work[0]!.hashes).toHaveLength(KEPT_VERSIONS);
      expect(work[0]!.nodes).toHaveLength(1);
    }
  });

  it('forgets the oldest names and apps, but none that a node still has', async () => {
    await boot('shop', job('clean', 'a'));
    const many = Array.from({ length: KEPT_UNUSED_WORK + 5 }, (_, n) => job(`tenant-${n}`, 'a'));
    await bootAndLeave('shop', ...many);
    await bootAndLeave('shop', job('last', 'a'));
    expect((await readApps(store)).apps[0]!.work).toHaveLength(KEPT_UNUSED_WORK + 2);

    for (let n = 0; n < KEPT_UNUSED_APPS + 5; n++) await bootAndLeave(`app-${n}`, job('own', 'a'));
    expect((await readApps(store)).apps).toHaveLength(KEPT_UNUSED_APPS + 2);
    await expect(boot('billing', job('clean', 'b'))).rejects.toThrow('has other code');
  });
});
