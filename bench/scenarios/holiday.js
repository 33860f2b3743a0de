import { setTimeout as sleep } from 'node:timers/promises';
import { DAY, HOUR, now, until } from '../harness/clock.js';
import { range } from '../harness/statistics.js';
import { percentileFigures, percentiles } from '../workloads/lateness.js';
import { takeRuns } from '../workloads/runs.js';
import { CALENDARS, nameOf, ON_BUSINESS_DAYS, subscribe } from '../workloads/subscriptions.js';

const MB = 1_000_000;
const OTHER_TASKS = 50;
const SPACING_MS = 1000 / OTHER_TASKS;
const PATIENCE_MS = 5 * 60_000;
/** A node that has stored a calendar reads the table once more. */
const REREAD_MS = 100;

/** The start of a Tuesday that is one to three weeks ahead, and whose day every month has. */
function pickHoliday() {
  const today = Math.floor(now() / DAY);
  return range(14, today + 7)
    .map((day) => new Date(day * DAY))
    .find((date) => date.getUTCDay() === 2 && date.getUTCDate() <= 28);
}

/** The holiday's day of the month, in one of the last 360 months and in the daytime. */
function anchorOf(holiday, index) {
  const month = holiday.getUTCMonth() - 1 - (index % 360);
  const day = Date.UTC(holiday.getUTCFullYear(), month, holiday.getUTCDate());
  return day + 6 * HOUR + Math.floor(index / 360) * 60_000;
}

function addHoliday(trial, calendar, date) {
  const day = date.toISOString().slice(0, 10);
  return trial.sql(
    `INSERT INTO scheduler_calendar (calendar, day) VALUES ('${calendar}', '${day}')`,
  );
}

/** How many tasks are due on the day that begins at `start`. */
async function countDueOn(trial, start, condition = 'TRUE') {
  const [{ n }] = await trial.sql(`SELECT count(*) AS n FROM scheduler_task
    WHERE namespace = 'default' AND ${condition} AND due_at >= ${start} AND due_at < ${start + DAY}`);
  return Number(n);
}

/** Gives the time at which `condition` was seen to hold. */
async function timeWhen(what, condition) {
  if (await until(condition, now() + PATIENCE_MS, 25)) return now();
  throw new Error(`Waited in vain for ${what}`);
}

/** Returns just after the node has read the calendar table, which shows in an unused calendar that it stores. */
async function waitForRefresh(trial, holiday) {
  await addHoliday(trial, 'unused', holiday);
  const versions = "SELECT 1 FROM scheduler_calendar_version WHERE name = 'unused'";
  await timeWhen('a refresh', async () => (await trial.sql(versions)).length > 0);
  await sleep(REREAD_MS);
}

/** Adds the holiday, and gives the times of its commit and of the first and last move, with the memory added. */
async function move(trial, node, { holiday, count, live }) {
  await node.call('watchMemory', { live });
  await addHoliday(trial, ON_BUSINESS_DAYS.calendar, holiday);
  const committed = now();
  const nextDay = holiday.getTime() + DAY;
  // Rows move in the order of their names. Counting all of them meanwhile would load the server.
  const moved = (index) =>
    timeWhen(nameOf(index), () => countDueOn(trial, nextDay, `name = '${nameOf(index)}'`));
  const [first, last] = [await moved(0), await moved(count - 1)];
  const memory = await node.call('addedMemory');
  const total = await countDueOn(trial, nextDay);
  if (total !== count) throw new Error(`${total} of ${count} ticks moved to the next day`);
  return { committed, first, last, ...memory };
}

/** The lateness of the other tasks' ticks between two times. Throws if one of those did not run. */
function latenessBetween(kind, runs, from, to) {
  const inside = runs.filter(({ tick }) => tick >= from && tick < to);
  const expected = Math.floor((to - from) / SPACING_MS);
  if (inside.length < expected - 1) throw new Error(`${inside.length} of ${expected} ticks ran`);
  return percentiles(
    kind,
    inside.map(({ at, tick }) => at - tick),
  );
}

const variant = (store, label, count) => ({
  name: `${store}-${count / 1000}k`,
  label: `${label}, ${count.toLocaleString('en-US')} ticks`,
  contender: 'ours',
  store,
  count,
});

let memoryWatch;

export default {
  name: 'holiday',
  title: 'A new holiday',
  method: `Monthly tasks all wait for one day, which an SQL \`INSERT\` makes a holiday. One node at the defaults moves them to the next day.
Times count from the commit, which comes just after a refresh, so they include nearly all 5 s of \`refreshInterval\`. The same node runs ${OTHER_TASKS} other ticks a second,
whose lateness is given for 5 s before the \`INSERT\`, and from the first row to the last. In a move of under 2 s, the p99 is the latest tick.
Memory is the peak less the start. Resident memory includes garbage, and the live heap comes from a second move with a collection every 200 ms.`,
  rounds: 1,
  variants: [
    variant('postgres', 'PostgreSQL', 10_000),
    variant('postgres', 'PostgreSQL', 100_000),
    variant('mariadb', 'MariaDB', 10_000),
    variant('mariadb', 'MariaDB', 100_000),
  ],
  figures: {
    first: 'First row, s',
    last: 'Last row, s',
    resident: 'Resident added, MB',
    heap: 'Live heap added, MB',
    ...percentileFigures({ before: 'Before', during: 'During' }),
  },

  async measure(trial) {
    const count = trial.size(trial.variant.count, trial.variant.count / 10);
    const holiday = pickHoliday();
    const anchors = range(count).map((index) => anchorOf(holiday, index));
    await subscribe(trial, anchors, ON_BUSINESS_DAYS);
    const waiting = await countDueOn(trial, holiday.getTime());
    if (waiting !== count) throw new Error(`${waiting} of ${count} ticks wait for the holiday`);

    const node = await trial.startNode({ settings: { calendars: CALENDARS } });
    const from = Math.round(now()) + 200;
    const rates = range(OTHER_TASKS).map((id) => ({
      id,
      every: 1000,
      from: from + id * SPACING_MS,
    }));
    await node.call('scheduleRates', rates);
    await sleep(trial.size(6000, 1000));
    await waitForRefresh(trial, holiday);

    const { committed, first, last, resident } = await move(trial, node, { holiday, count });
    // The ticks have a period of a second, so by then each has run or is missed.
    await sleep(1000);
    const runs = await takeRuns([node]);
    const nextDay = new Date(holiday.getTime() + DAY);
    const { heap } = await move(trial, node, { holiday: nextDay, count, live: true });
    return {
      first: (first - committed) / 1000,
      last: (last - committed) / 1000,
      resident,
      heap,
      ...latenessBetween('before', runs, Math.max(from, committed - 5000), committed),
      ...latenessBetween('during', runs, first, last),
    };
  },

  inNode: {
    /** With `live`, each sample follows a garbage collection. */
    watchMemory(_host, { live }) {
      globalThis.gc();
      const before = process.memoryUsage();
      const peak = { ...before };
      const sample = () => {
        if (live) globalThis.gc();
        const usage = process.memoryUsage();
        for (const key of ['rss', 'heapUsed']) peak[key] = Math.max(peak[key], usage[key]);
      };
      memoryWatch = { before, peak, timer: setInterval(sample, live ? 200 : 20) };
    },
    addedMemory() {
      const { before, peak, timer } = memoryWatch;
      clearInterval(timer);
      const added = (key) => (peak[key] - before[key]) / MB;
      return { resident: added('rss'), heap: added('heapUsed') };
    },
  },
};
