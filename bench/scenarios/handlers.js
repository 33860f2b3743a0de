import { setTimeout as sleep } from 'node:timers/promises';
import { range } from '../harness/statistics.js';
import { percentiles } from '../workloads/lateness.js';
import { takeRuns } from '../workloads/runs.js';

const pools = Object.fromEntries(range(10).map((id) => [`pool-${id}`, 2]));
const many = { idleHandlers: 999, pools };
const one = { label: '1 handler', contender: 'ours' };
const used = {
  label: 'The same, with 20 tasks for each handler',
  contender: 'ours',
  declares: many,
  tasksEach: 20,
};

export default {
  name: 'handlers',
  title: 'Many handlers, pools and jobs',
  method: `One node at the defaults, which polls once a second. After 12 idle seconds,
a task ticks every 70 ms, 100 times. The other tasks wait for a month.`,
  variants: [
    { ...one, name: 'one' },
    { name: 'many', label: '1,000 handlers, 10 pools', contender: 'ours', declares: many },
    { ...used, name: 'used' },
    { name: 'jobs', label: '1,000 jobs', contender: 'ours', declares: { idleJobs: 999 } },
    { ...one, name: 'mariadb-one', label: 'MariaDB: 1 handler', store: 'mariadb' },
    { ...used, name: 'mariadb-used', label: 'MariaDB: 1,000 with 20 tasks each', store: 'mariadb' },
  ],
  figures: { tickP50: 'Tick p50, ms', tickP99: 'Tick p99, ms' },

  async measure(trial) {
    const { declares, tasksEach = 0 } = trial.variant;
    const node = await trial.startNode({ job: { cron: '@yearly' }, ...declares });
    if (tasksEach > 0) await node.call('fillQueues', tasksEach);
    await sleep(trial.size(12, 5) * 1000);
    await node.call('tickEvery', 70);
    await sleep(trial.size(100, 30) * 70);
    const delays = (await takeRuns([node])).map(({ at, tick }) => at - tick);
    return percentiles('tick', delays);
  },

  inNode: {
    async fillQueues({ app, library }, each) {
      const entries = range(999 * each).map((id) => ({
        name: `waiting-${id}`,
        when: { delay: '30d' },
        work: { handler: `idle-${id % 999}` },
      }));
      await app.get(library.DynamicTaskService).scheduleMany(entries);
    },
    async tickEvery({ app, library }, ms) {
      const work = { handler: 'work', payload: { id: 0 } };
      const when = { fixedRate: ms, initialDelay: ms };
      await app.get(library.DynamicTaskService).scheduleMany([{ name: 'tick', when, work }]);
    },
  },

  targets: (median) => [
    {
      what: '1,000 handlers in 10 pools, all in use: tick lateness p50 against one handler',
      value: median('used', 'tickP50') / median('one', 'tickP50'),
      unit: '×',
      atMost: 1.2,
    },
  ],
};
