import type { DataSource, DataSourceOptions } from 'typeorm';
import type { JobHandle } from '../../lib/runtime/job.js';
import { DatabaseClock } from '../../lib/runtime/clock.js';
import { Engine } from '../../lib/engine.js';
import type { EngineOptions } from '../../lib/runtime/options.js';
import type { HandlerRegistration, JobRegistration } from '../../lib/runtime/work.js';
import type { RunFilter, RunInfo } from '../../lib/task/run-views.js';
import { ManualEngine } from '../../lib/testing/manual-engine.js';
import { onCleanup } from '../support/cleanup.js';
import { connect } from '../support/databases.js';
import { waitFor } from '../support/wait.js';

export interface NodeOptions extends EngineOptions {
  jobs?: JobRegistration[];
  /** Added as by `addCronJob`, during the boot. */
  cronJobs?: JobRegistration[];
  handlers?: HandlerRegistration[];
  /** Stands in for the database's clock; nothing then happens unless it is asked for. */
  clock?: () => number;
  /** As a process that listens on no port. */
  mayBeGuest?: boolean;
}

export type Node = ManualEngine & {
  dataSource: DataSource;
  /** `level: message` */
  logs: string[];
  jobs: Record<string, JobHandle>;
};

/** An engine with its poller and its intervals, which a test may also step as the test kit does. */
class SteppedEngine extends Engine {}
for (const step of Object.getOwnPropertyNames(ManualEngine.prototype)) {
  if (!(step in Engine.prototype)) SteppedEngine.prototype[step] = ManualEngine.prototype[step];
}

/** A started engine with a DataSource of its own, which is closed afterwards. */
export async function startNode(
  database: DataSourceOptions,
  { jobs = [], cronJobs = [], handlers = [], clock, mayBeGuest, ...options }: NodeOptions = {},
): Promise<Node> {
  const logs: string[] = [];
  const writer = (level: string) => (message: string) => void logs.push(`${level}: ${message}`);
  const logger = { log: writer('log'), warn: writer('warn'), error: writer('error') };
  const dataSource = await connect(database);
  const engine = await (clock ? ManualEngine : SteppedEngine).open(
    dataSource,
    { pollInterval: 50, refreshInterval: 100, shutdownTimeout: '1s', ...options },
    { logger, clock, mayBeGuest },
  );
  onCleanup(
    () => engine.close(),
    () => logs.join('\n'),
  );
  const handles = Object.fromEntries(jobs.map((job) => [job.name, engine.addJob(job)]));
  for (const job of cronJobs) engine.addCronJob(job);
  for (const handler of handlers) engine.addHandler(handler);
  await engine.start();
  return Object.assign(engine, { dataSource, logs, jobs: handles });
}

/** Has the next reading of the database's clock count as one whose request took this long to get there. */
export function slowNextClockReading(ms: number): void {
  const spy = jest.spyOn(DatabaseClock.prototype, 'observe');
  spy.mockImplementationOnce(function (this: DatabaseClock, now, sentAt) {
    spy.mockRestore();
    this.observe(now, sentAt - ms);
  });
}

/** The finished runs, the oldest first. */
export async function history(node: Engine, filter: RunFilter = {}): Promise<RunInfo[]> {
  const { items } = await node.inspector.listRuns({ limit: 500, ...filter });
  return items.filter(({ status }) => status !== 'running').reverse();
}

/** Waits until history has that many such runs, and gives them all. */
export function recorded(node: Engine, filter: RunFilter, count = 1): Promise<RunInfo[]> {
  return waitFor(
    async () => {
      const runs = await history(node, filter);
      return runs.length >= count && runs;
    },
    `${count} runs of ${JSON.stringify(filter)}`,
  );
}

/** The entry of a stored one-off that is due at once. */
export function dueNow(name: string, handler = 'work', payload?: unknown) {
  return { name, when: { delay: 0 }, work: { handler, payload } };
}

/** Runs all that is due by a manual clock. */
export async function runDueAt(node: Node): Promise<void> {
  while (await node.runNext());
}

/** Ends a node whose `shutdownTimeout` is 0 without completing its runs, as if it had died. */
export function crash(node: Engine): Promise<void> {
  return node.close();
}

/** Waits until the database's clock has passed a time. */
export async function databaseTime(node: Engine, time: number): Promise<void> {
  await waitFor(async () => (await node.inspector.overview()).now.getTime() > time);
}
