import fc from 'fast-check';

export const START = Date.UTC(2030, 0, 7);
export const MINUTE = 60_000;

const OFFSETS = { UTC: 0, 'Asia/Kolkata': 330, 'Asia/Kathmandu': 345 };

/** Crons whose ticks follow from arithmetic, and not from the code under test. */
export const crons = fc.record({
  minutes: fc.constantFrom(1, 4, 20, 60),
  timeZone: fc.constantFrom(...Object.keys(OFFSETS)),
});

export const cronText = ({ minutes }) => (minutes === 60 ? '0 * * * *' : `*/${minutes} * * * *`);

/** Whole minutes make changes fall on the very millisecond of a tick. */
export const spans = fc.oneof(
  fc.constant(0),
  fc.nat(3).map((minutes) => minutes * MINUTE),
  fc.nat(5 * MINUTE),
  fc.nat(150 * MINUTE),
);

/** Lists the ticks that a task has had, by what held for it while time passed. */
export class TickLedger {
  now = START;
  readonly ticks: number[] = [];
  readonly duringPause = new Set<number>();
  /** Those that had fallen due when the task was turned off, if they had not run by then. */
  readonly beforeOff = new Set<number>();

  /** Lets time pass under a cron, or under none. */
  pass(ms, cron, isPaused) {
    const from = this.now;
    this.now += ms;
    if (!cron) return;
    for (let minute = Math.floor(from / MINUTE) + 1; minute * MINUTE <= this.now; minute++) {
      if ((minute + OFFSETS[cron.timeZone]) % cron.minutes !== 0) continue;
      this.ticks.push(minute * MINUTE);
      if (isPaused) this.duringPause.add(minute * MINUTE);
    }
  }

  turnOff() {
    for (const tick of this.ticks) this.beforeOff.add(tick);
  }

  /** Checks that the records, each `{ status, first, last, count }`, have every tick once. */
  check(records, { runsEveryTick }) {
    const covered = records.flatMap(({ first, last, count }) => {
      const ticks = this.ticks.filter((tick) => tick >= first && tick <= last);
      expect([ticks[0], ticks.at(-1), ticks.length]).toEqual([first, last, count]);
      return ticks;
    });
    expect(covered.toSorted((a, b) => a - b)).toEqual(this.ticks);

    const ran = records
      .filter(({ status }) => status !== 'skipped' && status !== 'missed')
      .map(({ first }) => first);
    expect(ran.filter((tick) => this.duringPause.has(tick))).toEqual([]);
    if (!runsEveryTick) return;
    const owed = this.ticks.filter(
      (tick) => !this.duringPause.has(tick) && !this.beforeOff.has(tick),
    );
    expect(owed.filter((tick) => !ran.includes(tick))).toEqual([]);
  }
}
