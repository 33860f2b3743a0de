// The shop's own tests, on the test kit's manual clock.
import { DynamicTaskService, SchedulerService } from 'nestjs-distributed-schedule';
import { describeEachDatabase } from '../../test/support/databases.js';
import { CatalogModule } from '../shop/catalog/catalog.module.js';
import { Product } from '../shop/catalog/product.entity.js';
import { Coupon } from '../shop/coupons/coupon.entity.js';
import { CouponsModule } from '../shop/coupons/coupons.module.js';
import { CouponsService } from '../shop/coupons/coupons.service.js';
import { ListingsModule } from '../shop/listings/listings.module.js';
import { ListingsService } from '../shop/listings/listings.service.js';
import { Order } from '../shop/orders/order.entity.js';
import { OrdersModule } from '../shop/orders/orders.module.js';
import { OrdersService } from '../shop/orders/orders.service.js';
import { SearchIndex } from '../shop/partners/partners.module.js';
import { Payout, Seller } from '../shop/payouts/payout.entities.js';
import { PayoutsModule } from '../shop/payouts/payouts.module.js';
import { Report } from '../shop/reports/report.entity.js';
import { ReportsModule } from '../shop/reports/reports.module.js';
import { Invoice, Subscription } from '../shop/subscriptions/subscription.entities.js';
import { SubscriptionsModule } from '../shop/subscriptions/subscriptions.module.js';
import { SubscriptionsService } from '../shop/subscriptions/subscriptions.service.js';
import { openShop } from './open-shop.js';

const FRIDAY_8_AM = '2031-03-07T08:00:00+09:00';
const inSeoul = (time) => new Date(`${time}:00+09:00`);
const sale = (status, total) => ({ sku: 'cup', sellerId: 'pottery', quantity: 1, total, status });

describeEachDatabase('the shop', (database) => {
  const open = async (feature, now = FRIDAY_8_AM) =>
    openShop(feature, await database.create(), now);

  it('expires a coupon at its time', async () => {
    const { app, scheduler, manager } = await open(CouponsModule);
    await app.get(CouponsService).issue('a@example.com', new Date('2031-03-07T08:00:05+09:00'));

    await scheduler.advance('4s');
    expect(await manager.countBy(Coupon, { expired: true })).toBe(0);
    await scheduler.advance('1s');
    expect(await manager.countBy(Coupon, { expired: true })).toBe(1);
  });

  it('reminds at 9 in Seoul, on weekdays only', async () => {
    const { app, scheduler, mailer } = await open(CouponsModule);
    await app.get(SchedulerService).pauseTask('expire-coupons');
    await app.get(CouponsService).issue('a@example.com', new Date('2031-03-12T12:00:00+09:00'));

    const runs = await scheduler.advance('4d');

    expect(runs.map((run) => run.scheduledAt)).toEqual([
      new Date('2031-03-07T09:00:00+09:00'),
      new Date('2031-03-10T09:00:00+09:00'),
    ]);
    expect(mailer.send.mock.calls).toEqual([['a@example.com', 'Your coupon expires soon']]);
  });

  it("takes the report's cron from the shop's table", async () => {
    const { scheduler, manager } = await open(ReportsModule);
    await manager.insert(Order, [sale('paid', 700), sale('settled', 50), sale('closed', 4)]);
    expect(await scheduler.advance('10s')).toHaveLength(2);
    expect(await manager.findOneBy(Report, { name: 'sales' })).toMatchObject({ revenue: 750 });

    await manager.update(Report, 'sales', { cron: '@hourly' });
    expect(await scheduler.advance('3h')).toHaveLength(3);

    await manager.update(Report, 'sales', { cron: null });
    expect(await scheduler.advance('3h')).toEqual([]);
  });

  it('closes an unpaid order at its deadline, and leaves a paid one', async () => {
    const { app, scheduler, manager } = await open(OrdersModule);
    const orders = app.get(OrdersService);
    const [unpaid, paid] = await Promise.all([orders.place('cup', 3), orders.place('cup', 2)]);
    await orders.pay(paid.id);

    expect(await scheduler.advance('29s')).toEqual([]);
    expect(await scheduler.advance('1d')).toMatchObject([
      { name: `close-order:${unpaid.id}`, status: 'succeeded' },
    ]);
    expect(await manager.findOneBy(Order, { id: unpaid.id })).toMatchObject({ status: 'closed' });
    expect(await manager.findOneBy(Order, { id: paid.id })).toMatchObject({ status: 'paid' });
    expect(await manager.findOneBy(Product, { sku: 'cup' })).toMatchObject({ stock: 98 });
    await expect(orders.pay(unpaid.id)).rejects.toThrow('no open order');
  });

  it('closes an order together with the return of its stock, or not at all', async () => {
    const { app, scheduler, manager } = await open(OrdersModule);
    const { id } = await app.get(OrdersService).place('cup', 3);
    const products = manager.getRepository(Product);
    jest.spyOn(products, 'increment').mockRejectedValueOnce(new Error('The database is busy'));

    expect(await scheduler.advance('1d')).toMatchObject([
      { status: 'failed' },
      { status: 'succeeded' },
    ]);
    expect(await manager.findOneBy(Order, { id })).toMatchObject({ status: 'closed' });
    expect(await products.findOneBy({ sku: 'cup' })).toMatchObject({ stock: 100 });
  });

  it('leaves no deadline of an order that is rolled back', async () => {
    const { app, scheduler, manager } = await open(OrdersModule);
    const tasks = app.get(DynamicTaskService);
    const scheduleOnce = tasks.scheduleOnce.bind(tasks);
    jest.spyOn(tasks, 'scheduleOnce').mockImplementation(async (...values) => {
      throw new Error(`Failed after the task was ${await scheduleOnce(...values)}`);
    });

    await expect(app.get(OrdersService).place('cup', 3)).rejects.toThrow('task was created');

    expect(await scheduler.listTasks()).toEqual([]);
    expect(await manager.count(Order)).toBe(0);
    expect(await manager.findOneBy(Product, { sku: 'cup' })).toMatchObject({ stock: 100 });
  });

  it('bills all 12 months from 31 January, although the card is declined in one', async () => {
    const { app, scheduler, manager, cards } = await open(SubscriptionsModule);
    const { id } = await app
      .get(SubscriptionsService)
      .subscribe('a@example.com', '2032-01-31T09:00');
    const monthEnds = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31].map((day, index) =>
      inSeoul(`2032-${String(index + 1).padStart(2, '0')}-${day}T09:00`),
    );
    const [, february, march] = monthEnds;
    const invoiced = async () =>
      (await manager.find(Invoice, { order: { dueAt: 'ASC' } })).map(({ dueAt }) => dueAt);

    await scheduler.advanceTo(february);
    cards.charge.mockRejectedValueOnce(new Error('The card is declined'));
    await scheduler.advanceTo(inSeoul('2033-01-01T00:00'));

    expect(scheduler.listRuns().map((run) => [run.scheduledAt, run.status])).toEqual(
      monthEnds.map((day) => [day, day === march ? 'failed' : 'succeeded']),
    );
    expect(await invoiced()).toEqual(monthEnds.filter((day) => day !== march));

    // With a new card, the month that failed is collected too.
    const year = { from: monthEnds[0], to: monthEnds[11], skipSucceeded: true };
    expect(await app.get(SchedulerService).backfill(`bill-subscription:${id}`, year)).toBe(1);
    await scheduler.advance('1m');

    expect(await invoiced()).toEqual(monthEnds);
    expect(cards.charge.mock.lastCall).toEqual(cards.charge.mock.calls[2]);
  });

  it('bills each subscriber on their own day, until they cancel', async () => {
    const { app, scheduler, cards } = await open(SubscriptionsModule);
    const subscriptions = app.get(SubscriptionsService);
    const leaving = await subscriptions.subscribe('a@example.com', '2031-03-10T09:00');
    await subscriptions.subscribe('b@example.com', '2031-03-20T18:00');

    await scheduler.advanceTo(inSeoul('2031-04-01T00:00'));
    await subscriptions.cancel(leaving.id);

    expect(await scheduler.advance('30d')).toMatchObject([{ ranAt: inSeoul('2031-04-20T18:00') }]);
    expect(cards.charge.mock.calls.map(([, customer]) => customer)).toEqual([
      'a@example.com',
      'b@example.com',
      'b@example.com',
    ]);
    await expect(subscriptions.cancel(leaving.id)).rejects.toThrow('no active subscription');
  });

  it('leaves no subscription whose first day does not exist', async () => {
    const { app, manager } = await open(SubscriptionsModule);

    await expect(
      app.get(SubscriptionsService).subscribe('a@example.com', '2032-02-30'),
    ).rejects.toMatchObject({ status: 400, message: expect.stringContaining('2032-02-30') });

    expect(await manager.count(Subscription)).toBe(0);
  });

  it('pays the sellers after the sales are settled, and retries a failed transfer', async () => {
    const { scheduler, manager, bank } = await open(PayoutsModule);
    await manager.insert(Order, [sale('paid', 700), sale('paid', 50), sale('open', 4)]);
    bank.transfer.mockRejectedValueOnce(new Error('The bank is closed'));

    expect(await scheduler.advance('30d')).toMatchObject([
      { name: 'settle-sales', status: 'succeeded', ranAt: inSeoul('2031-03-31T10:00') },
      { name: 'pay-sellers', status: 'failed', ranAt: inSeoul('2031-03-31T10:00') },
      { name: 'pay-sellers', status: 'succeeded', ranAt: inSeoul('2031-03-31T10:10') },
    ]);
    await scheduler.advance('30d');

    const transfer = ['payout-1', 'pottery', 750];
    expect(bank.transfer.mock.calls).toEqual([transfer, transfer]);
    expect(await manager.find(Payout)).toMatchObject([{ amount: 750, sent: true }]);
    expect(await manager.sum(Seller, 'balance')).toBe(0);
  });

  it('pays out on the last business day, before a weekend or a holiday', async () => {
    const { scheduler } = await open(PayoutsModule, inSeoul('2031-10-01T00:00'));

    await scheduler.advanceTo(inSeoul('2032-01-01T00:00'));

    // 30 November is a Sunday, and 31 December a Wednesday on which the office is closed.
    expect(scheduler.listRuns('pay-sellers').map((run) => run.ranAt)).toEqual([
      inSeoul('2031-10-31T10:00'),
      inSeoul('2031-11-28T10:00'),
      inSeoul('2031-12-30T10:00'),
    ]);
  });

  it('moves the payout before a holiday that an operator adds', async () => {
    const { scheduler, manager, bank } = await open(PayoutsModule);
    await manager.insert(Order, sale('paid', 700));

    await manager.query(
      `INSERT INTO scheduler_calendar (namespace, calendar, day)
       VALUES ('${scheduler.namespace}', 'office', '2031-03-31')`,
    );

    expect(await scheduler.advance('30d')).toMatchObject([
      { name: 'settle-sales', status: 'succeeded', ranAt: inSeoul('2031-03-28T10:00') },
      { name: 'pay-sellers', status: 'succeeded', ranAt: inSeoul('2031-03-28T10:00') },
    ]);
    expect(bank.transfer.mock.calls).toEqual([['payout-1', 'pottery', 700]]);
  });

  it('has holidays for the next payout on the last day of a year, in any year', async () => {
    const { app, scheduler } = await open(PayoutsModule, inSeoul('2059-12-31T12:00'));

    expect(await scheduler.listTasks({ prefix: 'settle-sales' })).toMatchObject([
      { nextRunAt: inSeoul('2060-01-30T10:00') },
    ]);
    expect(await app.get(SchedulerService).health()).toMatchObject({ tasks: { problems: [] } });
  });

  it('pays nobody while the sales cannot be settled', async () => {
    const { scheduler, manager } = await open(PayoutsModule);
    await manager.query('DROP TABLE shop_order');

    expect(await scheduler.advance('30d')).toMatchObject([
      { name: 'settle-sales', status: 'failed' },
    ]);
    expect(await scheduler.listTasks({ prefix: 'pay-sellers' })).toMatchObject([
      { state: 'waiting', waitingFor: [{ name: 'settle-sales', lastOutcome: 'failed' }] },
    ]);
  });
  describe('with a marketplace', () => {
    /** Opens the shop with this many more products of the pottery, and makes the tasks of one refresh. */
    async function openWithBacklog(bowls) {
      const shop = await open(ListingsModule);
      for (let n = 0; n < bowls; n++) {
        await shop.manager.insert(Product, {
          sku: `bowl-${n}`,
          sellerId: 'pottery',
          price: 1,
          stock: 1,
        });
      }
      await shop.scheduler.run('refresh-listings');
      return shop;
    }
    const secondsOf = (runs) =>
      runs.map(({ ranAt }) => Math.floor((ranAt - new Date(FRIDAY_8_AM)) / 1000));
    const answer = (status, headers) => new Response(null, { status, headers });

    it("makes five calls a second, and keeps no seller behind another's backlog", async () => {
      const { scheduler, marketplace } = await openWithBacklog(11);

      const runs = await scheduler.advance('10s');

      expect(secondsOf(runs)).toEqual([0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2]);
      const sellers = marketplace.publish.mock.calls.map(([{ sellerId }]) => sellerId);
      expect(sellers.slice(0, 10).filter((id) => id === 'tea-garden')).toHaveLength(2);
    });

    it('sends the listing that a seller asks for before the backlog', async () => {
      const { app, scheduler } = await openWithBacklog(11);
      await scheduler.advance('500ms');

      await app.get(ListingsService).refresh('teapot');

      const runs = await scheduler.advance('10s');
      expect(runs[0].name).toBe('sync-listing-now:teapot');
      expect(secondsOf(runs)).toEqual([1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 3]);
    });

    it.each([
      [{ 'retry-after': '30' }, 30],
      [{}, 10],
    ])('makes no call for a while after a 429 with the headers %j', async (headers, wait) => {
      const { app, scheduler, marketplace } = await openWithBacklog(0);
      marketplace.publish.mockResolvedValueOnce(answer(429, headers));

      expect(await scheduler.advance('5s')).toMatchObject([{ status: 'failed' }]);
      expect(await app.get(SchedulerService).listHolds()).toMatchObject([
        { limit: 'marketplace', reason: 'The marketplace answered 429' },
      ]);

      const runs = await scheduler.advance('50s');
      expect(runs.map(({ status }) => status)).toEqual(Array(4).fill('succeeded'));
      expect(secondsOf(runs)).toEqual(Array(4).fill(wait));
    });

    it("retries after a server's error, but not a listing that is refused", async () => {
      const { scheduler, marketplace } = await openWithBacklog(0);
      const statuses = { cup: [503], teapot: [422] };
      marketplace.publish.mockImplementation(async ({ sku }) =>
        answer(statuses[sku]?.shift() ?? 200),
      );

      await scheduler.advance('50s');

      expect(scheduler.listRuns('sync-listing:cup')).toMatchObject([
        { status: 'failed' },
        { status: 'succeeded' },
      ]);
      expect(scheduler.listRuns('sync-listing:teapot')).toMatchObject([
        { error: { name: 'NonRetryableError' } },
      ]);
    });
  });

  it('indexes each product once, although a deploy interrupts the job', async () => {
    const { app, scheduler } = await open(CatalogModule);
    const add = jest.spyOn(app.get(SearchIndex), 'add');
    scheduler.interrupt('reindex-catalog', { afterCheckpoint: 2 });

    expect(await scheduler.run('reindex-catalog')).toMatchObject({ checkpoint: 'cup' });
    expect(await scheduler.run('reindex-catalog')).toMatchObject({
      status: 'succeeded',
      progress: { done: 3, total: 4, message: 'Indexing teapot' },
    });
    expect(add.mock.calls.map(([sku]) => sku)).toEqual([
      'barley-tea',
      'cup',
      'green-tea',
      'teapot',
    ]);
  });

  it('restocks what runs low, and says why it cannot import prices', async () => {
    const { scheduler, manager } = await open(CatalogModule);
    await manager.update(Product, 'cup', { stock: 9 });

    await scheduler.run('sync-warehouse');

    expect(await manager.findOneBy(Product, { sku: 'cup' })).toMatchObject({ stock: 59 });
    expect(await manager.findOneBy(Product, { sku: 'teapot' })).toMatchObject({ stock: 100 });
    await expect(scheduler.run('import-prices')).rejects.toMatchObject({
      message: "Cannot read the supplier's price list",
      cause: { code: 'ENOENT' },
    });
  });
});
