import { describeEachDatabase } from '../support/databases.js';
import { HOUR, job, manualCluster, succeed } from './manual-cluster.js';

const BUILT_IN = {
  misfire: 'fire-once',
  misfireThreshold: 60_000,
  overlap: 'skip',
  transactional: false,
  priority: 'normal',
  jitter: 0,
};
const limits = { partner: { concurrency: 2 } };

const later = (name: string, handler = 'charge') => ({
  name,
  when: { delay: HOUR },
  work: { handler },
});

describeEachDatabase("a task's policy", (database) => {
  it("is its call's, its handler's and the defaults, on a node without the handler too", async () => {
    const cluster = await manualCluster(database);
    const policy = {
      retry: { attempts: 5 },
      transactional: true,
      limit: 'partner',
      priority: 'low',
    };
    const worker = await cluster.node({
      limits,
      defaults: { timeout: '10m' },
      jobs: [job('job', undefined, succeed, { overlap: 'wait' })],
      handlers: [{ name: 'charge', run: succeed, policy }],
    });
    cluster.now += 1;
    const web = await cluster.node({ limits, runTasks: false, defaults: { timeout: '1s' } });
    await web.tasks.schedule(later('order'), { priority: 'high', limitKey: 'ann' });
    await worker.tasks.schedule({ name: 'function', when: '0 0 * * *', work: succeed });

    const defaults = { ...BUILT_IN, timeout: 600_000, recover: false };
    const expected = {
      function: defaults,
      job: { ...defaults, overlap: 'wait' },
      order: {
        ...defaults,
        retry: { attempts: 5, delay: 1000, factor: 2, maxDelay: HOUR },
        transactional: true,
        recover: true,
        limit: 'partner',
        priority: 'high',
      },
    };
    for (const { service } of [worker, web]) {
      const { items } = await service.listTasks();
      expect(Object.fromEntries(items.map((task) => [task.name, task.policy]))).toEqual(expected);
      expect(items.every((task) => task.policyComplete)).toBe(true);
      expect((await service.getTask('order')).policy).toEqual(expected.order);
    }
  });

  it("is the newest node's during a deploy, and says when no node reports it", async () => {
    const cluster = await manualCluster(database);
    const withTimeout = (timeout: number) => {
      cluster.now += 1;
      return cluster.node({ handlers: [{ name: 'charge', run: succeed, policy: { timeout } }] });
    };
    const [old, young] = [await withTimeout(1000), await withTimeout(2000)];
    await old.tasks.schedule(later('order'));
    await old.tasks.schedule(later('voucher', 'retired'), { priority: 'low' });
    for (const { service } of [old, young]) {
      expect((await service.getTask('order')).policy.timeout).toBe(2000);
    }
    await young.close();
    expect((await old.service.getTask('order')).policy.timeout).toBe(1000);

    const { policy, policyComplete } = await old.service.getTask('voucher');
    expect([policy, policyComplete]).toEqual([{ priority: 'low' }, false]);
  });
});
