import { now, sleepUntil } from '../harness/clock.js';
import { percentile, range } from '../harness/statistics.js';
import { checkEachRanOnce, checkNotEarly, takeRuns, waitForRuns } from './runs.js';

/** Above the ids of a drain on the same store. */
const FIRST_ID = 1_000_000;
/** Longer than the slowest contender's poll. */
const GRACE_MS = 3000;
const WARM_UP = 30;
const CRONS = 5;

const KINDS = { cron: 'Cron tick', oneOff: 'One-off', atOnce: 'Due at once' };

/** The figures that `lateness` gives, with their headings. */
export const LATENESS_FIGURES = Object.fromEntries(
  Object.entries(KINDS).flatMap(([kind, label]) =>
    [50, 99].map((rank) => [`${kind}P${rank}`, `${label} p${rank}, ms`]),
  ),
);

/** `${kind}P50` and `${kind}P99`. Throws if a run was early. */
export function percentiles(kind, delays) {
  checkNotEarly(Math.min(...delays));
  return { [`${kind}P50`]: percentile(delays, 50), [`${kind}P99`]: percentile(delays, 99) };
}

/**
 * How late running workers start what `producer` schedules. The kinds take turns, so that one does
 * not wake a worker for another. A contender that falls behind is infinitely late, and its backlog
 * keeps the later kinds from being measured.
 */
export async function lateness(trial, workers, producer) {
  const phases = { atOnce, oneOff, ...(trial.adapter.ticksEverySecond && { cron }) };
  const figures = {};
  for (const [index, [kind, phase]] of Object.entries(phases).entries()) {
    const delays = await phase(trial, workers, producer, FIRST_ID + index * 1000);
    Object.assign(figures, percentiles(kind, delays ?? [Infinity]));
    if (!delays) break;
  }
  return figures;
}

/** How far ahead a task is made: more than a poll where no notification is sent, or the machine may be busy. */
function leadMs({ options, variant }) {
  return options.quick || ['mariadb', 'sqlite'].includes(variant.store) ? 1300 : 400;
}

async function runsOf(workers, count, first) {
  if (!(await waitForRuns(workers, count, now() + GRACE_MS, 50))) return undefined;
  const runs = await takeRuns(workers);
  checkEachRanOnce(runs, count, first);
  return runs;
}

async function atOnce(trial, workers, producer, first) {
  const count = WARM_UP + trial.size(200, 20);
  const { began } = await producer.call('scheduleEach', { first, count, spacing: 10 });
  return (await runsOf(workers, count, first))
    ?.filter(({ id }) => id >= first + WARM_UP)
    .map(({ id, at }) => at - began[id - first]);
}

/** They span two seconds, which is a whole poll of the slowest contender. */
async function oneOff(trial, workers, producer, first) {
  const count = trial.size(200, 20);
  const spacing = 10;
  const due = Math.round(now() + leadMs(trial));
  await producer.call('scheduleMany', { first, count, at: due, spacing });
  if (now() > due) throw new Error('The one-offs were due before they were stored');
  await sleepUntil(due + count * spacing);
  return (await runsOf(workers, count, first))?.map(
    ({ id, at }) => at - (due + (id - first) * spacing),
  );
}

async function cron(trial, workers, producer, first) {
  const ticks = trial.size(4, 2);
  const crons = range(CRONS, first).map((id) => ({ id, cron: '* * * * * *', timeZone: 'UTC' }));
  await producer.call('scheduleCrons', crons);
  const firstTick = Math.ceil((now() + leadMs(trial)) / 1000) * 1000;
  const lastTick = firstTick + (ticks - 1) * 1000;
  await sleepUntil(lastTick + 100);
  const runs = [];
  while (runs.length < CRONS * ticks && (await waitForRuns(workers, 1, lastTick + GRACE_MS))) {
    const taken = await takeRuns(workers);
    runs.push(...taken.filter(({ tick }) => tick >= firstTick && tick <= lastTick));
    if (now() > lastTick + GRACE_MS) break;
  }
  for (const index of range(ticks)) {
    checkEachRanOnce(
      runs.filter(({ tick }) => tick === firstTick + index * 1000),
      CRONS,
      first,
    );
  }
  return runs.map(({ tick, at }) => at - tick);
}
