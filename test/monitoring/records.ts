import type { DataSource } from 'typeorm';

/** A row of history. By default, a success of `job` on `node-1` that took 10 ms. */
export interface Recorded {
  finishedAt: number;
  name?: string;
  handler?: string;
  status?: string;
  /** Null for ticks that did not run. */
  startedAt?: number | null;
  scheduledAt?: number;
  lastScheduledAt?: number;
  ticks?: number;
  node?: string;
  error?: object;
}

export const DECLINED = { status: 'failed', error: { name: 'Error', message: 'declined' } };
export const ABORTED = {
  status: 'failed',
  error: { name: 'AbortError', message: 'an operator aborted the run' },
};
export const LOST = {
  status: 'lost',
  error: { name: 'Lost', message: 'the node stopped renewing its lease' },
};

/** Writes history with the columns of format 1, as a node of that release does. */
export async function insertRecords(dataSource: DataSource, records: Recorded[]): Promise<void> {
  const rows = records.map((record) => {
    const { finishedAt, startedAt = finishedAt - 10, scheduledAt = startedAt, error } = record;
    const { name = 'job', status = 'succeeded', node = 'node-1', ticks = 1 } = record;
    const texts = [name, record.handler, status, node, error && JSON.stringify(error)];
    const numbers = [scheduledAt, record.lastScheduledAt, ticks, startedAt, finishedAt];
    return `('default', 1, ${texts.map((it) => (it ? `'${it}'` : 'NULL')).join()},
      ${numbers.map((it) => it ?? 'NULL').join()})`;
  });
  for (let start = 0; start < rows.length; start += 5000) {
    await dataSource.query(`INSERT INTO scheduler_run (namespace, attempt, name, handler, status,
      node, error, scheduled_at, last_scheduled_at, ticks, started_at, finished_at)
      VALUES ${rows.slice(start, start + 5000).join()}`);
  }
}

export function series(count: number, recordAt: (index: number) => Recorded): Recorded[] {
  return Array.from({ length: count }, (_, index) => recordAt(index));
}
