// Checks that texts pass unchanged through every kind of statement and connection.
import type { DataSourceOptions } from 'typeorm';
import { dueNow, history, type Node, runDueAt, startNode } from '../engine/node.js';
import { openLocks } from '../locks/stores.js';

export const clock = () => Date.UTC(2030, 0, 7);

/** ASCII that an escape, a placeholder or a LIKE pattern could misread. */
export const SYNTAX = [`O'Brien`, `a\\'; -- "b" \\`, '? ?? :length $1 100%_', 'line\nbreak'];

/** One text for each width in UTF-8. In Latin-1, the low byte of `ħ` is a quote. */
export const UNICODE = ['café', 'it’s ħ', '日本', '💥'];

/** No encoding but Unicode holds all of this. */
export const PROSE = `${[...SYNTAX, ...UNICODE].join(' ')} \\u00e9`;

const namesOf = ({ items }: { items: { name: string }[] }) => items.map(({ name }) => name).sort();

export const find = async (node: Node, filter: object) =>
  namesOf(await node.inspector.listTasks(filter));

/**
 * Uses each of `texts` in the names of a task, a handler, a job and a node, and `PROSE` in payloads and
 * errors. `reader` is another way to connect to the database, which must see the same.
 */
export async function expectTasksIntact(
  options: DataSourceOptions,
  texts: string[],
  reader = options,
): Promise<void> {
  const all = texts.join(' ');
  const [failing, joined, job, nodeId] = ['fails', 'joined', 'job', 'node'].map(
    (it) => `${it} ${all}`,
  );
  const names = texts.map((text) => `task ${text}`).sort();
  const payloadOf = (name: string) => ({ [PROSE]: name, empty: '', half: '\ud83d' });
  const seen: Record<string, unknown> = {};
  const handlers = [
    {
      name: failing,
      policy: { retry: { attempts: 1 } },
      run(payload, { name }) {
        seen[name] = payload;
        throw new Error(`${PROSE} ${name}`);
      },
    },
    {
      name: joined,
      policy: { transactional: true },
      async run(payload, { name, manager }) {
        seen[name] = payload;
        await node.tasks.scheduleMany(entries, { manager });
      },
    },
  ];
  const jobs = [{ name: job, when: '0 9 * * *', run: () => {} }];
  const node = await startNode(options, { handlers, jobs, nodeId, clock, timeZone: 'UTC' });
  const other = await startNode(reader, { clock, runTasks: false });
  const entries = names.map((name) => dueNow(name, failing, payloadOf(name)));
  const first = dueNow(joined, joined, payloadOf(joined));

  await node.dataSource.transaction(async (manager) => {
    expect(await node.tasks.schedule(first, { manager })).toBe('created');
    expect(await node.tasks.schedule(first, { manager })).toBe('unchanged');
  });
  expect(await node.tasks.schedule(first)).toBe('unchanged');
  await runDueAt(node);

  expect(seen).toEqual(Object.fromEntries([joined, ...names].map((it) => [it, payloadOf(it)])));
  expect(await node.controls.updateSchedule(job, { cronExpression: '0 7 * * *' })).toBe(true);
  await node.refresh();
  for (const each of [node, other]) {
    const runs = (await history(each)).sort((a, b) => (a.name < b.name ? -1 : 1));
    expect(runs.map((run) => [run.name, run.node, run.status, run.error?.message])).toEqual([
      [joined, nodeId, 'succeeded', undefined],
      ...names.map((name) => [name, nodeId, 'failed', `${PROSE} ${name}`]),
    ]);
    const tasks = await Promise.all(names.map((name) => each.inspector.getTask(name)));
    expect(tasks).toMatchObject(
      names.map((name) => ({
        name,
        handler: failing,
        payload: payloadOf(name),
        lastRun: { errorMessage: `${PROSE} ${name}` },
      })),
    );
    expect(await each.inspector.getTask(job)).toMatchObject({ source: 'table' });
    expect(JSON.stringify(await each.inspector.listNodes())).toContain(JSON.stringify(nodeId));
  }

  expect(await find(node, { prefix: 'task ' })).toEqual(names);
  for (const name of names) {
    expect(await find(node, { prefix: name })).toEqual([name]);
    expect(await find(node, { search: name.replace('task', 'ASK') })).toEqual([name]);
  }
  expect(await node.controls.retryFailed({ handler: failing })).toBe(names.length);
  expect((await node.tasks.activeNames({ prefix: 'task ' })).sort()).toEqual(names);
  for (const name of names) expect(await node.tasks.cancel(name)).toBe(true);
  expect(node.logs.filter((line) => !/^log|^error: Task "task .* failed/.test(line))).toEqual([]);
}

/** Each of `texts` names a lock of its own, which excludes a holder that connects as `reader`. */
export async function expectLocksIntact(
  options: DataSourceOptions,
  texts: string[],
  reader = options,
  shedLock?: boolean,
): Promise<void> {
  const { locks } = await openLocks({ database: options, shedLock });
  const other = await openLocks({ database: reader, shedLock });
  const attempt = async (name: string) => (await other.locks.tryWithLock(name, () => {})).acquired;
  await locks.withLock(texts, async () => {
    for (const text of texts) expect([text, await attempt(text)]).toEqual([text, false]);
  });
  for (const text of texts) expect([text, await attempt(text)]).toEqual([text, true]);
}
