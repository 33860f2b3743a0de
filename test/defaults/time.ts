import { connect } from '../support/databases.js';

export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;

const TIME_COLUMNS = {
  scheduler_task: [
    'created_at',
    'tick_at',
    'requested_at',
    'due_at',
    'expires_at',
    'claimed_at',
    'lease_until',
    'last_started_at',
    'last_finished_at',
    'last_success_at',
    'reported_overdue',
  ],
  scheduler_run: ['scheduled_at', 'last_scheduled_at', 'started_at', 'finished_at'],
  scheduler_node: ['started_at', 'seen_at', 'expires_at'],
};

/** The whole second that was this long ago. */
export function ago(milliseconds) {
  return Math.floor((Date.now() - milliseconds) / 1000) * 1000;
}

/** A cron, read in UTC, with a tick on each day at the time of `tick`. */
export function daily(tick) {
  const date = new Date(tick);
  return `${date.getUTCSeconds()} ${date.getUTCMinutes()} ${date.getUTCHours()} * * *`;
}

/** The same with a second tick, twelve hours from the first. */
export function twiceDaily(tick) {
  const [second, minute, hour] = daily(tick).split(' ').map(Number);
  return `${second} ${minute} ${hour! % 12},${(hour! % 12) + 12} * * *`;
}

/** A cron, read in UTC, with a tick in each month on the day and at the time of `tick`. */
export function monthly(tick) {
  return daily(tick).replace('* * *', `${new Date(tick).getUTCDate()} * *`);
}

/** Runs one statement, and keeps no connection. */
export async function query(database, statement) {
  const dataSource = await connect(database);
  return dataSource.query(statement).finally(() => dataSource.destroy());
}

/**
 * Lets time pass for a cluster that is down, by moving its rows into the past. The times inside JSON
 * stay, so no task may owe a tick or wait for a retry.
 */
export async function age(database, milliseconds) {
  for (const [table, columns] of Object.entries(TIME_COLUMNS)) {
    const shifts = columns.map((column) => `${column} = ${column} - ${milliseconds}`);
    await query(database, `UPDATE ${table} SET ${shifts.join(', ')}`);
  }
}

/** Lets time pass until a task's next tick lies at `tick`, which must be a tick of its cron. */
export async function ageUntilTick(database, name, tick) {
  const [row] = await query(database, `SELECT tick_at FROM scheduler_task WHERE name = '${name}'`);
  if (!row) throw new Error(`The row of ${name} is gone`);
  await age(database, Number(row.tick_at) - tick);
}

/** Has `prepare` end before the tick that it is given. Where it was too slow, it starts over with more time. */
export async function aheadOfTick(prepare) {
  for (let lead = 5000; ;) {
    const startedAt = Date.now();
    const tick = ago(-lead);
    const prepared = await prepare(tick);
    if (Date.now() < tick) return { ...prepared, tick };
    lead = 1.5 * (Date.now() - startedAt) + 1000;
  }
}
