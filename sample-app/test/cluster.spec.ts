// The shop on three real nodes, through HTTP.
import { onCleanup } from '../../test/support/cleanup.js';
import { describeEachDatabase } from '../../test/support/databases.js';
import { waitFor } from '../../test/support/wait.js';
import { Product } from '../shop/catalog/product.entity.js';
import { Order } from '../shop/orders/order.entity.js';
import { Payout, Seller } from '../shop/payouts/payout.entities.js';
import { seeded } from './open-shop.js';
import { startSample } from './start-sample.js';

const post = (url, body = {}) =>
  fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(body),
  });
const get = async (url) => (await fetch(url)).json();

describeEachDatabase('the sample cluster', (database) => {
  let sample, manager;

  beforeAll(async () => {
    const options = await database.create();
    ({ manager } = await seeded(options));
    sample = await startSample(options, { ORDER_DEADLINE: '1h' });
  });

  const onAllNodes = (times, request) =>
    Promise.all(Array.from({ length: times }, (_, index) => request(sample.nodeUrls[index % 3])));

  it('sells no more than the stock to buyers on all nodes at once', async () => {
    await manager.insert(Product, { sku: 'vase', sellerId: 'pottery', price: 1, stock: 20 });

    const answers = await onAllNodes(60, (url) => post(`${url}/orders`, { sku: 'vase' }));

    expect(answers.map(({ status }) => status).sort((a, b) => a - b)).toEqual([
      ...Array(20).fill(201),
      ...Array(40).fill(409),
    ]);
    expect(await manager.countBy(Order, { sku: 'vase' })).toBe(20);
    expect(await manager.findOneBy(Product, { sku: 'vase' })).toMatchObject({ stock: 0 });
  });

  it('sends a balance once when all nodes are asked at once', async () => {
    await manager.insert(Seller, { id: 'glassworks', balance: 5000 });

    const answers = await onAllNodes(12, async (url) =>
      (await post(`${url}/sellers/glassworks/payout`)).json(),
    );

    expect(answers.filter(({ sent }) => sent !== 0)).toEqual([{ sent: 5000 }]);
    expect(await manager.findBy(Payout, { sellerId: 'glassworks' })).toMatchObject([
      { amount: 5000, sent: true },
    ]);
    expect(await manager.findOneBy(Seller, { id: 'glassworks' })).toMatchObject({ balance: 0 });
  });

  it('refuses an order that makes no sense', async () => {
    const orders = `${sample.nodeUrls[0]}/orders`;
    expect((await post(orders, { sku: 'cup', quantity: -1 })).status).toBe(400);
    expect((await post(orders, {})).status).toBe(400);
    expect((await post(orders, { sku: 'piano' })).status).toBe(404);
  });

  it('takes a subscription on one node, and cancels it on another', async () => {
    const [one, other] = sample.nodeUrls;
    const body = { email: 'a@example.com', startAt: '2020-01-15T09:00' };
    const { id } = await (await post(`${one}/subscriptions`, body)).json();
    const task = `${one}/admin/schedules/bill-subscription:${id}`;
    expect(await get(task)).toMatchObject({ nextRunAt: expect.stringContaining('-15T00:00:00') });

    expect((await fetch(`${other}/subscriptions/${id}`, { method: 'DELETE' })).status).toBe(204);

    expect((await fetch(task)).status).toBe(404);
  });
  it("syncs every listing within the marketplace's rate, and holds all nodes on its 429", async () => {
    // Each node's tenth call is answered with 429, so some node meets one in 28 calls.
    const skus = Array.from({ length: 28 }, (_, n) => `bowl-${n}`);
    await manager.insert(
      Product,
      skus.map((sku, n) => ({ sku, sellerId: `kiln-${n % 7}`, price: 1, stock: 1 })),
    );
    // The nightly batch of a later test takes 2 s for each product.
    onCleanup(() => manager.delete(Product, skus));
    const [one, other] = sample.nodeUrls;
    expect((await post(`${one}/listings/piano/refresh`)).status).toBe(404);

    for (const sku of skus) await post(`${one}/listings/${sku}/refresh`);

    const runs = await waitFor(async () => {
      const { items } = await get(`${other}/admin/schedules/-/runs?limit=500`);
      const ended = items.filter(
        ({ name, status }) => name.startsWith('sync-listing') && status !== 'running',
      );
      const isSynced = (sku) =>
        ended.some(
          ({ name, status }) => name === `sync-listing-now:${sku}` && status === 'succeeded',
        );
      return skus.every(isSynced) && ended;
    });
    const starts = runs.map(({ startedAt }) => Date.parse(startedAt)).sort((a, b) => a - b);
    expect(starts.filter((at, index) => at - starts[index - 5] < 1000)).toEqual([]);
    const throttled = runs.filter(({ error }) => error?.name === 'RetryAfterError');
    expect(throttled).not.toEqual([]);
    // The hold is stored before its run ends, and lasts until 3 s after a moment within that run.
    for (const { startedAt, finishedAt } of throttled) {
      const [from, to] = [Date.parse(finishedAt), Date.parse(startedAt) + 3000];
      expect(starts.filter((at) => at > from && at < to)).toEqual([]);
    }
  });

  it('alerts once about a failing job, which leaves every node healthy', async () => {
    for (const url of sample.nodeUrls) {
      await post(`${url}/admin/schedules/import-prices/run?wait=30s`);
    }
    await sample.launcher.waitForOutput('To on-call@example.com: import-prices has failed 2 times');

    for (const url of sample.nodeUrls) {
      expect(await get(`${url}/health`)).toMatchObject({ status: 'ok' });
    }
    const tasks = await fetch(`${sample.nodeUrls[0]}/health/tasks`);
    expect(tasks.status).toBe(503);
    expect(await tasks.text()).toContain('import-prices');
    expect(sample.launcher.output.match(/To on-call.*import-prices/g)).toHaveLength(1);
  });

  it('gives Prometheus its runs', async () => {
    const executions = /^scheduled_task_executions_total\{.*task="expire-coupons".*\} [1-9]/m;
    const scrape = await waitFor(async () => {
      const scrapes = await onAllNodes(3, async (url) => (await fetch(`${url}/metrics`)).text());
      return scrapes.find((text) => executions.test(text));
    });
    expect(scrape).toMatch(/^scheduled_task_duration\w*_bucket\{.*status="success"/m);
  });

  it('runs a reminder during the slow batch, which Ctrl-C then stops at a checkpoint', async () => {
    const { dashboardUrl, launcher } = sample;
    const batch = `${dashboardUrl}/reindex-catalog`;
    await post(`${batch}/run`);
    await waitFor(async () => (await get(batch)).running?.progress);

    expect((await post(`${dashboardUrl}/weekday-reminders/run?wait=30s`)).status).toBe(200);
    expect(await get(batch)).toMatchObject({
      state: 'running',
      policy: { pool: 'batch' },
      running: {
        progress: {
          total: await manager.count(Product),
          message: expect.stringMatching(/^Indexing /),
        },
      },
    });

    expect(await launcher.kill('SIGINT')).toEqual({ code: 0, signal: null });
    expect(launcher.output).toMatch(/Shutting down[^]*node-\d +reindex-catalog +skipped/);
    expect(
      await manager.query('SELECT name FROM scheduler_task WHERE checkpoints IS NOT NULL'),
    ).toEqual([{ name: 'reindex-catalog' }]);
    expect(await manager.query('SELECT * FROM scheduler_node')).toEqual([]);
  });
});
