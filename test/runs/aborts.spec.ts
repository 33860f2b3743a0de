import { once } from 'node:events';
import { watchAlerts } from '../../lib/monitoring/alerts.js';
import { dueNow, recorded, startNode } from '../engine/node.js';
import { describeEachDatabase } from '../support/databases.js';
import { deferred } from '../support/wait.js';

describeEachDatabase("an operator's abort", (database) => {
  async function start() {
    let work: (run) => unknown;
    const run = (run) => work(run);
    const node = await startNode(await database.create(), {
      jobs: [{ name: 'job', when: { cron: '0 0 29 2 *' }, run }],
      handlers: [{ name: 'work', run: (_, given) => run(given) }],
    });
    const alerts: string[] = [];
    const handler = {
      onFailing: () => alerts.push('failing'),
      onError: () => alerts.push('error'),
    };
    watchAlerts(node, handler, { afterFailures: 2 });
    let count = 0;
    /** Starts a run, aborts it, lets it end as `end` says, and gives its record. */
    async function abort(
      name: string,
      end: (run) => unknown,
      start = () => node.controls.runNow(name) as unknown,
    ) {
      const [started, aborted] = [deferred(), deferred()];
      work = async (run) => (started.resolve(), await aborted.promise, end(run));
      await start();
      await started.promise;
      await node.controls.abortRun(name);
      aborted.resolve();
      return (await recorded(node, {}, ++count)).at(-1)!;
    }
    const failures = async () => (await node.inspector.getTask('job'))!.consecutiveFailures;
    return { node, alerts, abort, failures };
  }
  const stop = ({ signal }) => signal.throwIfAborted();

  it('is no failure of a job and sends no alert, whatever the handler then throws', async () => {
    const { node, alerts, abort, failures } = await start();
    const own = await abort('job', stop);
    const wrapped = await abort('job', ({ signal }) => once(process, 'never', { signal }));

    const error = { name: 'AbortError', message: 'an operator aborted the run' };
    expect([own, wrapped]).toMatchObject(Array(2).fill({ status: 'failed', aborted: true, error }));
    expect(wrapped.error!.cause!.message).toBe('The operation was aborted');
    expect([await failures(), alerts, (await node.inspector.problems()).problems]).toEqual([
      0,
      [],
      [],
    ]);
  });

  it('hides no failure of a handler that never looked at its signal, and ends no series of failures', async () => {
    const { alerts, abort, failures } = await start();
    const fail = () => Promise.reject(new Error('the disk is full'));
    expect(await abort('job', fail)).toMatchObject({
      aborted: false,
      error: { message: 'the disk is full' },
    });
    await abort('job', stop);
    expect([await failures(), alerts]).toEqual([1, ['error']]);

    await abort('job', fail);
    expect(alerts).toEqual(['error', 'error', 'failing']);
  });

  it('leaves a one-off among the failed ones, without an alert', async () => {
    const { node, alerts, abort } = await start();
    await abort('task', stop, () => node.tasks.schedule(dueNow('task')));

    expect((await node.inspector.listTasks({ state: 'failed' })).items).toMatchObject([
      { name: 'task' },
    ]);
    expect(alerts).toEqual([]);

    await abort('task', () => Promise.reject(new Error('the disk is full')));
    expect((await node.inspector.getTask('task'))!.consecutiveFailures).toBe(1);
    expect(alerts).toEqual(['error', 'failing']);
  });
});
