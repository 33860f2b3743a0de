// The one scenario that calls the package's private functions: around a statement, their cost would not show.
import { fromProject } from '../harness/project.js';
import { median, range } from '../harness/statistics.js';
import { CALENDARS, ON_BUSINESS_DAYS, TIME_ZONE } from '../workloads/subscriptions.js';

const AGES = { new: 0, old: 30 };
const RUNS = 12;
const PASSES = 7;
const MANY_TIMES = { times: 20_000 };

const YEAR = new Date().getUTCFullYear();
const NOW = Date.UTC(YEAR, 0, 1);

/** A time in January, which differs from one index to the next. */
function startAt(index, age) {
  const time = Date.UTC(YEAR - age, 0, 2 + (index % 30), 6, index);
  return new Date(time).toISOString().slice(0, 16);
}

/** The three steps that are timed. */
function loadSteps({ nextRuns }) {
  const load = (path) => fromProject(`./dist/cjs/${path}.js`);
  const { createTask } = load('task/edit/change');
  const { completeRun } = load('task/run/complete');
  const { planClaim } = load('task/run/plan');
  const { parseWhen } = load('task/schedule/schedule');
  const { useCalendar } = load('task/schedule/use-calendar');
  const { NO_DEFINITION } = load('task/task');
  const calendar = load('time/calendar-definition').parseCalendar(CALENDARS.bank);
  const versions = new Map([['bank', { id: 'bank', name: 'bank', calendar }]]);

  return {
    register(when) {
      const schedule = useCalendar(parseWhen(when, {}), versions);
      return createTask({ ...NO_DEFINITION, name: 'task', schedule }, NOW);
    },
    run(row) {
      const at = row.dueAt;
      // Each claim reads its schedule anew, so nothing may be remembered by the object.
      const task = { ...row, schedule: { ...row.schedule }, claim: 'claim', claimedAt: at };
      const result = { status: 'succeeded', at: at + 1, error: null };
      const { after } = completeRun(task, planClaim(task, task.policy), task.policy, result);
      if (!(after.dueAt > at)) throw new Error('A run left no later tick');
      return after;
    },
    preview: (when) => nextRuns(when, { from: new Date(NOW), count: 1, calendars: CALENDARS })[0],
  };
}

/** Gives what `step` makes of each item, and the microseconds that it took for one. */
function timeEach(items, step) {
  const start = performance.now();
  const results = items.map(step);
  return [results, ((performance.now() - start) * 1000) / items.length];
}

function timePass({ register, run, preview }, schedules) {
  const [rows, registering] = timeEach(schedules, register);
  const [, running] = timeEach(rows, (row) => range(RUNS).reduce(run, row));
  const [ticks, previewing] = timeEach(schedules, preview);
  if (rows.some((row, index) => row.tickAt !== ticks[index]?.getTime())) {
    throw new Error('nextRuns differs from a new row');
  }
  return { run: running / RUNS, preview: previewing, register: registering };
}

const variants = [
  ['daily', 'Daily', { days: 1 }],
  ['monthly', 'Monthly', { months: 1 }],
].flatMap(([name, label, every]) =>
  [
    ['', '', {}],
    ['-times', ', `times`', MANY_TIMES],
    ['-calendar', ', calendar', ON_BUSINESS_DAYS],
    ['-both', ', both', { ...MANY_TIMES, ...ON_BUSINESS_DAYS }],
  ].map(([suffix, words, rules]) => ({
    name: name + suffix,
    label: label + words,
    contender: 'ours',
    when: { every, timeZone: TIME_ZONE, ...rules },
  })),
);

export default {
  name: 'anchors',
  title: 'A schedule that began 30 years ago',
  method: `The microseconds that a node computes for one \`every\` schedule, new or 30 years old, without its statements.
"Run" plans a claim and completes it, which finds the next tick. \`nextRuns\` is asked for one tick, and checks the calendar's ${CALENDARS.bank.holidays.length} holidays at each call.
"Register" checks a schedule and makes its row. A figure is the median of ${PASSES} passes over 200 different \`startAt\` in ${TIME_ZONE}, in which new and old take turns.`,
  rounds: 1,
  variants,
  figures: Object.fromEntries(
    Object.entries({ run: 'Run', preview: '`nextRuns`', register: 'Register' }).flatMap(
      ([step, label]) => Object.keys(AGES).map((age) => [`${step}-${age}`, `${label}, ${age}`]),
    ),
  ),

  async measure(trial) {
    const [node] = await trial.openNodes(1, { work: false });
    return node.call('timeSteps', { when: trial.variant.when, count: trial.size(200, 10) });
  },

  inNode: {
    timeSteps({ library }, { when, count }) {
      const steps = loadSteps(library);
      const times = {};
      // As many passes again come first, for V8 to optimize the code.
      for (const pass of range(2 * PASSES, -PASSES)) {
        const ages = Object.entries(AGES);
        for (const [age, years] of pass % 2 ? ages : ages.toReversed()) {
          const schedules = range(count).map((index) => ({
            ...when,
            startAt: startAt(index, years),
          }));
          for (const [step, time] of Object.entries(timePass(steps, schedules))) {
            if (pass >= 0) (times[`${step}-${age}`] ??= []).push(time);
          }
        }
      }
      return Object.fromEntries(Object.entries(times).map(([key, all]) => [key, median(all)]));
    },
  },
};
