import { describeEachDatabase } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';
import {
  crash,
  databaseTime,
  dueNow,
  history,
  recorded,
  slowNextClockReading,
  startNode,
} from './node.js';

const work = { name: 'work', run: () => {} };
const own = { name: 'own', run: () => {} };

describeEachDatabase('a guest', (database) => {
  /** A guest for as long as the test needs it, however slow the machine. */
  async function startGuest(options, more) {
    const guest = await startNode(options, { mayBeGuest: true, nodeId: 'guest', ...more });
    guest['runtime'].guest.stop();
    return guest;
  }

  /** Has the guest run a task of its own, by which time it has looked at everything that was due. */
  async function roundOf(guest, name) {
    await guest.tasks.schedule(dueNow(name, 'own'));
    await recorded(guest, { name });
    return (await history(guest)).map((run) => run.name);
  }

  it('leaves what fell due before its boot, and runs at once what it makes or asks for', async () => {
    const options = await database.create();
    const api = await startNode(options, { runTasks: false });
    for (const name of ['overdue', 'asked']) await api.tasks.schedule(dueNow(name));
    await databaseTime(api, (await api.inspector.overview()).now.getTime() + 100);
    const guest = await startGuest(options, { handlers: [work, own] });
    await guest.tasks.schedule({ name: 'past', when: new Date(1000), work: { handler: 'work' } });
    await recorded(guest, { name: 'past' });
    await guest.runAndWait('asked');

    expect(await roundOf(guest, 'probe')).toEqual(['past', 'asked', 'probe']);
    expect(guest.logs).toEqual([expect.stringMatching(/^log: This process listens on no port/)]);
    guest.endGuest();
    await recorded(guest, { name: 'overdue' });
  });

  it('leaves to a busy node the tasks and functions that it can run', async () => {
    const options = await database.create();
    const hold = deferred();
    const handlers = [{ name: 'work', run: () => hold.promise }];
    const server = await startNode(options, { handlers, concurrency: 1, nodeId: 'server' });
    const shared = { name: 'function', when: { fixedRate: 50 }, work: () => {} };
    await server.tasks.schedule(dueNow('busy'));
    await waitFor(async () => (await server.inspector.getTask('busy')).running);
    await server.tasks.schedule(shared);
    const guest = await startGuest(options, { handlers: [work, own] });
    await guest.tasks.schedule(shared);
    await guest.tasks.schedule(dueNow('waiting'));
    await guest.controls.runNow('function');

    await roundOf(guest, 'first');
    expect(await roundOf(guest, 'second')).toEqual(['first', 'second']);
    hold.resolve();
    expect(await recorded(guest, { name: 'waiting' })).toMatchObject([{ node: 'server' }]);
  });

  it('does not recover a run that was lost before its boot', async () => {
    const options = await database.create();
    const handlers = [{ name: 'work', run: () => new Promise(() => {}) }];
    const dead = await startNode(options, { handlers, shutdownTimeout: 0 });
    await dead.tasks.schedule(dueNow('lost'));
    await waitFor(async () => (await dead.inspector.getTask('lost')).running);
    await crash(dead);
    await dead.dataSource.query('UPDATE scheduler_task SET lease_until = 1');
    const guest = await startGuest(options, { handlers: [work, own] });

    expect(await roundOf(guest, 'probe')).toEqual(['probe']);
    guest.endGuest();
    await recorded(guest, { name: 'lost', status: 'succeeded' });
  });

  it('runs its own task although it knows the time only roughly', async () => {
    const options = await database.create();
    slowNextClockReading(60_000);
    const guest = await startGuest(options, { handlers: [own] });

    expect(await roundOf(guest, 'probe')).toEqual(['probe']);
  });

  it('says nothing while it holds nothing back', async () => {
    const guest = await startGuest(await database.create(), { handlers: [own] });
    await roundOf(guest, 'probe');

    expect(guest.logs).toEqual([]);
  });
});
