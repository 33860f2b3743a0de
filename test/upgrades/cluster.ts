import type { DistributedScheduleOptions } from 'nestjs-distributed-schedule';
import type { DataSourceOptions } from 'typeorm';
import { startOldProcess } from '../support/old-release.js';
import { startProcess, type TestProcess } from '../support/processes.js';

/** What an app's `boot` request takes. */
export interface AppConfig {
  database: DataSourceOptions;
  options?: DistributedScheduleOptions;
  /** Its `@Cron` jobs: the expression for each name. */
  crons?: Record<string, string>;
  /** Its `@Scheduled` jobs: the schedule for each name. */
  scheduled?: Record<string, any>;
  /** The names of its handlers. A run whose payload is `'hold'` lasts until a `release` request. */
  handlers?: string[];
}

/** What an app sends when a job or handler starts. */
export interface Started {
  name: string;
  tick: number;
  attempt: number;
  payload?: unknown;
}

export type App = TestProcess<Started>;

/**
 * Loads fixtures/app.ts on a release. After `request('boot', config)`, the requests `tasks` and
 * `scheduler` call a method of `DynamicTaskService` and `SchedulerService`.
 */
export function loadApp(release: 'old' | 'new', label: string = release): App {
  const start = release === 'old' ? startOldProcess : startProcess;
  return start<Started>('test/upgrades/fixtures/app.ts', {}, { label });
}

/** The runs of a task that these apps have started. */
export function runsOf(apps: App[], name: string): Started[] {
  return apps.flatMap((app) => app.messages).filter((run) => run.name === name);
}

/**
 * The ticks of an every-second job that ran on `apps`, and those that history, as `reader` gives it,
 * records as not run. They are in order, and a tick that is there twice is listed twice.
 */
export async function accountedTicks(apps: App[], reader: App, name: string): Promise<number[]> {
  const { items } = await reader.request('scheduler', 'listRuns', { name, limit: 500 });
  const recorded = items
    .filter(({ status }) => status === 'missed' || status === 'skipped')
    .flatMap(({ scheduledAt, ticks }) =>
      Array.from({ length: ticks }, (_, index) => Date.parse(scheduledAt) + index * 1000),
    );
  return [...runsOf(apps, name).map(({ tick }) => tick), ...recorded].sort((a, b) => a - b);
}
