import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Cron } from '@nestjs/schedule';
import {
  DistributedScheduleModule,
  Scheduled,
  SchedulerService,
} from 'nestjs-distributed-schedule';
import { connect, describeEachDatabase, sqlite } from '../support/databases.js';
import { startProcess } from '../support/processes.js';
import { waitFor } from '../support/wait.js';
import { boot, bootNode, simulate } from './app.js';

const DRAINING = 'waiting for runs to finish';
const BY_SIGTERM = { code: null, signal: 'SIGTERM' };

async function start(config = {}, options = {}) {
  const { databases = [await sqlite.create()] } = config;
  const node = startProcess('test/nest/fixtures/signalled.ts', { ...config, databases }, options);
  for (const index of databases.keys()) {
    await node.waitForOutput(config.bootWaitsIn ? 'boot waits' : `run ${index} started`);
  }
  return { node, database: databases[0] };
}

/** The process may end before it replies. */
function release(node, index = 0) {
  node.request('release', index).catch(() => {});
}

async function countNodes(database) {
  return (await (await connect(database)).query('SELECT * FROM scheduler_node')).length;
}

async function observe(database) {
  return (await bootNode(database, {}, { runTasks: false })).get(SchedulerService);
}

async function statuses(database) {
  const { items } = await (await observe(database)).listRuns({ name: 'work' });
  return items.map((run) => run.status);
}

describeEachDatabase('without enableShutdownHooks()', (kind) => {
  it('SIGTERM 1 s into a 3 s run lets it finish, and then ends the process', async () => {
    const { node, database } = await start({ databases: [await kind.create()], runMs: 3000 });
    await sleep(1000);
    expect(await node.terminate()).toEqual(BY_SIGTERM);
    expect(node.output).toMatch(new RegExp(`${DRAINING}.*run 0 finished`, 's'));
    expect(node.output).not.toMatch(/destroyed|WARN|ERROR/);
    expect(await countNodes(database)).toBe(0);
    expect(await statuses(database)).toEqual(['succeeded']);
  });
});

describe('a signal that the app does not listen to', () => {
  it('ends the process as SIGINT, after the runs of each of its apps', async () => {
    const databases = [await sqlite.create(), await sqlite.create()];
    const { node } = await start({ databases });
    const exited = node.kill('SIGINT');
    await node.waitForOutput(DRAINING);
    release(node, 0);
    const first = await connect(databases[0]);
    await waitFor(async () => (await first.query('SELECT * FROM scheduler_node')).length === 0);
    release(node, 1);
    expect(await exited).toEqual({ code: null, signal: 'SIGINT' });
    for (const database of databases) expect(await statuses(database)).toEqual(['succeeded']);
  });

  it.each(['SIGTERM', 'SIGINT'])('is cut short by a later %s', async (second) => {
    const { node } = await start();
    void node.terminate();
    await node.waitForOutput(DRAINING);
    // Signals within 100 ms count as one.
    await sleep(150);
    expect(await node.kill(second)).toEqual({ code: null, signal: second });
    expect(node.output).not.toMatch(/finished|Shutting down/);
  });

  it('counts once when it comes twice, as it does from npm and its process group', async () => {
    const { node, database } = await start();
    await node.request('signalTwice');
    await node.waitForOutput(DRAINING);
    release(node);
    expect(await node.exited).toEqual(BY_SIGTERM);
    expect(await statuses(database)).toEqual(['succeeded']);
  });

  it.each([[['signal-exit-3']], [['signal-exit-4']], [['signal-exit-3', 'signal-exit-4']]])(
    'reaches %j after the run',
    async (signalExit) => {
      const { node } = await start({ signalExit });
      const exited = node.terminate();
      await node.waitForOutput(DRAINING);
      release(node);
      expect(await exited).toEqual(BY_SIGTERM);
      for (const name of signalExit) {
        expect(node.output).toMatch(new RegExp(`run 0 finished.*${name} saw SIGTERM`, 's'));
      }
    },
  );

  it("ends a boot that is in the app's hooks at once", async () => {
    const { node } = await start({ bootWaitsIn: 'hook' });
    expect(await node.terminate()).toEqual(BY_SIGTERM);
  });

  it('has a node that is starting leave the cluster, and run nothing', async () => {
    const { node, database } = await start({ bootWaitsIn: 'trigger' });
    expect(await node.terminate()).toEqual(BY_SIGTERM);
    expect(node.output).not.toMatch(/run 0 started|ERROR/);
    expect(await countNodes(database)).toBe(0);
  });
});

describe("beside a listener of the app's", () => {
  it("Nest's hooks run after the run, can make task calls, and end the process", async () => {
    const { node, database } = await start({ listener: 'nest', signalExit: ['signal-exit-4'] });
    const observer = await observe(database);
    const exited = node.terminate();
    await waitFor(async () => (await observer.listNodes()).every((it) => !it.runsTasks));
    release(node);
    expect(await exited).toEqual(BY_SIGTERM);
    expect(node.output).toMatch(/run 0 finished.*destroyed.*signal-exit-4 saw SIGTERM/s);
    expect(await observer.getTask('left')).not.toBeNull();
  });

  it('the node stops, and the process lives until the app ends it', async () => {
    const { node, database } = await start({ listener: 'once' });
    const observer = await observe(database);
    void node.terminate();
    await node.waitForOutput('the app has heard');
    await waitFor(async () => (await observer.listNodes()).every((it) => !it.runsTasks));
    await node.request('release');
    await node.request('close');
    expect(node.output).toContain('destroyed');
    expect(await statuses(database)).toEqual(['succeeded']);
    expect(await node.kill('SIGINT')).toEqual({ code: null, signal: 'SIGINT' });
  });

  it('that listener does not find ours', async () => {
    const { node } = await start({ listener: 'last-one-exits' });
    expect(await node.terminate()).toEqual({ code: 7, signal: null });
  });
});

// A new PID namespace takes Linux, and the right to make one.
const launcher = ['unshare', '--pid', '--kill-child'];
const canUnshare = spawnSync(launcher[0], [...launcher.slice(1), 'true']).status === 0;

(canUnshare ? describe : describe.skip)('as process 1', () => {
  function terminate({ pid }) {
    process.kill(Number(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8')), 'SIGTERM');
  }

  it.each([[[]], [['signal-exit-4']]])('the run finishes, with %j', async (signalExit) => {
    const { node, database } = await start({ signalExit }, { launcher });
    terminate(node);
    await node.waitForOutput(DRAINING);
    release(node);
    expect(await node.exited).toEqual({ code: 143, signal: null });
    for (const name of signalExit) expect(node.output).toContain(`${name} saw SIGTERM`);
    expect(await statuses(database)).toEqual(['succeeded']);
  });

  it('a signal during the boot is not lost', async () => {
    const { node, database } = await start({ bootWaitsIn: 'hook' }, { launcher });
    terminate(node);
    expect(await node.exited).toEqual({ code: 143, signal: null });
    expect(await countNodes(database)).toBe(0);
  });
});

describe('the listeners', () => {
  const count = () => process.listenerCount('SIGTERM') + process.listenerCount('SIGINT');

  it('are shared by the apps of a process, and go with the last', async () => {
    const before = count();
    const first = await bootNode(await sqlite.create(), {});
    const second = await bootNode(await sqlite.create(), {});
    expect(count()).toBe(before + 2);
    await first.close();
    expect(count()).toBe(before + 2);
    await second.close();
    expect(count()).toBe(before);
  });

  it('are not installed under the test kit', async () => {
    const before = count();
    await simulate({});
    expect(count()).toBe(before);
  });

  class InvalidCron {
    @Cron('61 * * * *')
    job() {}
  }
  class Cycle {
    @Scheduled({ name: 'a', dependsOn: 'b' })
    @Scheduled({ name: 'b', dependsOn: 'a' })
    job() {}
  }
  class FailingHook {
    onApplicationBootstrap() {
      throw new Error('no broker');
    }
  }

  it.each([
    [InvalidCron, /61/],
    [Cycle, /The jobs/],
    [FailingHook, /no broker/],
  ])('do not outlive a boot that fails for %p', async (provider, message) => {
    const before = count();
    const dataSource = { type: 'better-sqlite3', database: ':memory:' };
    const imports = [DistributedScheduleModule.forRoot({ dataSource })];
    await expect(boot({ imports, providers: [provider] })).rejects.toThrow(message);
    expect(count()).toBe(before);
  });
});
