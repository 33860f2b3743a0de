import { range } from '../harness/statistics.js';

export const TIME_ZONE = 'Europe/Berlin';
/** The part of a schedule that follows the calendar in `CALENDARS`. */
export const ON_BUSINESS_DAYS = { calendar: 'bank', onHoliday: 'next' };

const thisYear = new Date().getUTCFullYear();

/** The module's option: every 31st is a holiday, from 30 years ago to 10 years ahead. */
export const CALENDARS = {
  bank: {
    holidays: range(41, thisYear - 30).flatMap((year) =>
      ['01', '03', '05', '07', '08', '10', '12'].map((month) => `${year}-${month}-31`),
    ),
  },
};

/** Above the ids of any task that runs. All have as many digits, so the names sort as the ids do. */
const FIRST_ID = 10_000_000;
const BATCH = 10_000;

/** The name of the subscription with this index. */
export const nameOf = (index) => `task-${FIRST_ID + index}`;

/** The defaults, with the calendars only if the schedules follow one. */
export const settingsFor = (rule) => (rule ? { calendars: CALENDARS } : {});

/** Stores a monthly task for each time in `anchors`, from a node that leaves afterwards. */
export async function subscribe(trial, anchors, rule) {
  const producer = await trial.startNode({ work: false, settings: settingsFor(rule) });
  const tasks = anchors.map((anchor, index) => ({
    id: FIRST_ID + index,
    every: { months: 1 },
    startAt: new Date(anchor),
    timeZone: TIME_ZONE,
    ...rule,
  }));
  for (let first = 0; first < tasks.length; first += BATCH) {
    await producer.call('scheduleCrons', tasks.slice(first, first + BATCH));
  }
  await producer.close();
  if (trial.variant.store === 'postgres') await trial.sql('VACUUM');
  await trial.store.analyze();
  const stored = await trial.adapter.stored(trial.store);
  if (stored !== tasks.length) throw new Error(`${stored} of ${tasks.length} tasks are stored`);
}
