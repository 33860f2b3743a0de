import { describeEachDatabase } from '../support/databases.js';
import { waitFor } from '../support/wait.js';
import { dueNow, history, recorded, startNode } from './node.js';

describeEachDatabase('a cluster', (database) => {
  it('runs each tick on one node', async () => {
    const options = await database.create();
    const ticks: number[] = [];
    const job = {
      name: 'tick',
      when: { fixedRate: 50 },
      policy: { misfire: 'fire-all', overlap: 'wait' },
      run: (run) => ticks.push(run.scheduledAt.getTime()),
    };
    const nodes = await Promise.all([1, 2, 3].map(() => startNode(options, { jobs: [job] })));
    await waitFor(() => ticks.length >= 10);
    await Promise.all(nodes.map((node) => node.stop()));

    expect(ticks).toEqual(ticks.map((_, index) => ticks[0] + 50 * index));
    expect(await history(nodes[0])).toHaveLength(ticks.length);
    expect(nodes.flatMap(({ logs }) => logs).filter((line) => !line.startsWith('log'))).toEqual([]);
  });

  it('shares a backlog, and runs each task once', async () => {
    const options = await database.create();
    const seen: number[] = [];
    const handlers = [{ name: 'work', run: (payload) => seen.push(payload) }];
    const nodes = await Promise.all([1, 2, 3].map(() => startNode(options, { handlers })));
    const numbers = Array.from({ length: 400 }, (_, index) => index);
    await nodes[0].tasks.scheduleMany(numbers.map((n) => dueNow(`task-${n}`, 'work', n)));
    await recorded(nodes[0], { status: 'succeeded' }, 400);

    expect(seen.toSorted((a, b) => a - b)).toEqual(numbers);
    expect(await nodes[1].tasks.activeNames()).toEqual([]);
  });
});
