import { readFileSync } from 'node:fs';
import { nextRuns } from '../../lib/task/next-runs.js';

const file = process.env.CRON_VECTORS;

if (file) {
  // Other schedulers refuse a trailing comment, which is dropped here: see refusals.spec.ts.
  const vectors = JSON.parse(readFileSync(file, 'utf8')).filter(
    ({ expression, invalid }) => !(invalid && expression.includes(' # ')),
  );

  describe('the times that other schedulers give', () => {
    it.each(vectors.filter((vector) => !vector.invalid))(
      '$group: $expression in $zone from $from',
      ({ expression, zone, utcOffset, dayMatch, from, next }) => {
        const options = { timeZone: zone, utcOffset, dayMatch, count: next.length };
        const runs = nextRuns(expression, { ...options, from: new Date(from) });
        expect(runs).toEqual(next.map((time) => new Date(time)));
      },
    );

    it.each(vectors.filter((vector) => vector.invalid))(
      'refuses $expression: $why',
      ({ expression, zone }) => {
        expect(() => nextRuns(expression, { timeZone: zone })).toThrow(
          zone ? 'unknown time zone' : 'invalid cron expression',
        );
      },
    );
  });
} else {
  process.stderr.write('The cron vectors were left out: set CRON_VECTORS to their JSON file.\n');

  it('checks one time in place of the cron vectors, which were left out', () => {
    const from = new Date('2027-05-04T12:00:00Z');
    expect(nextRuns('@daily', { from, count: 1, timeZone: 'UTC' })).toEqual([
      new Date('2027-05-05T00:00:00Z'),
    ]);
  });
}
