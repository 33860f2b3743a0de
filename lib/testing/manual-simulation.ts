import { randomUUID } from 'node:crypto';
import type { DataSource, DataSourceOptions } from 'typeorm';
import type { DistributedScheduleOptions } from '../nest/setup/distributed-schedule.options.js';
import type { Simulation } from '../nest/setup/scheduler-setup.js';
import { show } from '../support/show.js';
import { ManualEngine } from './manual-engine.js';

/** A time that a test gives, in epoch milliseconds. */
export function checkTime(value: Date | string, what: string): number {
  const time = value === null ? NaN : new Date(value).getTime();
  if (Number.isNaN(time)) throw new Error(`${what} must be a Date or ISO 8601, got ${show(value)}`);
  return time;
}

/** The manual clock, and the other things that a test's scheduler has in place of the app's. */
export class ManualSimulation implements Simulation {
  readonly engine = ManualEngine;
  readonly clock = (): number => this.now;
  readonly fallbackDatabase: DataSourceOptions = { type: 'better-sqlite3', database: ':memory:' };

  constructor(
    public now: number,
    readonly overrides: DistributedScheduleOptions,
  ) {}

  /** On a shared database each test gets its own namespace, since another test's clock has moved the due times there. */
  namespaceOn({ options }: DataSource): string | undefined {
    const startsEmpty = options.database === ':memory:' || options.dropSchema === true;
    if (startsEmpty || this.overrides.namespace !== undefined) return undefined;
    return `test-${randomUUID()}`;
  }
}
