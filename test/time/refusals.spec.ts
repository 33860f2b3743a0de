import fc from 'fast-check';
import { localTiming } from '../../lib/nest/local/local-timing.js';
import { parseScheduleRow } from '../../lib/task/edit/override.js';
import { parseWhen } from '../../lib/task/schedule/schedule.js';
import { nextTick } from '../../lib/time/cadence.js';
import { describeCron, parseCron } from '../../lib/time/cron.js';
import { nextRuns } from '../../lib/task/next-runs.js';

const context = { warn: () => {} };
const from = new Date('2027-04-15T10:20:30Z');

/** The cause of the refusal, without the expression in front. */
function refusal(cron: string): string {
  try {
    parseCron(cron);
  } catch (error) {
    return (error as Error).message.replace(
      `invalid cron expression ${JSON.stringify(cron)}: `,
      '',
    );
  }
  throw new Error(`${cron} was accepted`);
}

function suggestions(cron: string): string[] {
  return [...refusal(cron).matchAll(/(?:write|or) "([^"]+)"/g)].map(([, text]) => text);
}

describe('a cron from another tool', () => {
  it.each([
    ['0 12 * * ? *', 'AWS', '0 12 * * *'],
    ['0/15 * * * ? *', 'AWS', '0/15 * * * *'],
    ['0 18 ? * MON-FRI *', 'AWS', '0 18 * * MON-FRI'],
    ['0 18 ? * 2-6 *', 'AWS', '0 18 * * MON-FRI'],
    ['0 8 L * ? *', 'AWS', '0 8 L * *'],
    ['cron(0 12 * * ? *)', 'AWS', '0 12 * * *'],
    ['"cron(15 10 ? * 6L *)" # payday', 'AWS', '15 10 * * FRIL'],
    ['cron(0 9 ? * 2#1 *)', 'AWS', '0 9 * * MON#1'],
    ['cron(0 9 ? * 1,7 *)', 'AWS', '0 9 * * SUN,SAT'],
    ['cron(0 9 ? * L *)', 'AWS', '0 9 * * SAT'],
    ['cron(0 9 ? * FRI-MON *)', 'AWS', '0 9 * * FRI,SAT,SUN,MON'],
    ['cron(0/30 20-2 ? * MON-FRI *)', 'AWS', '0/30 20-23,0-2 * * MON-FRI'],
    ['rate(5 minutes)', 'AWS', '*/5 * * * *'],
    ['rate(1 day)', 'AWS', '0 0 * * *'],
    ['0 0 12 ? * 2-6 *', 'Quartz', '0 0 12 * * MON-FRI'],
    ['0 0 12 ? * */2 *', 'Quartz', '0 0 12 * * SUN,TUE,THU,SAT'],
    ['CRON_TZ=Asia/Tokyo 30 4 * * *', 'CRON_TZ= in front is how a crontab', '30 4 * * *'],
    ['TZ=UTC @daily', 'TZ= in front is how a crontab', '@daily'],
    ['@every 1h', 'robfig/cron', '0 * * * *'],
    ['@every 6h', 'robfig/cron', '0 */6 * * *'],
    ['@every 1m', 'robfig/cron', '* * * * *'],
    ['@every 10s', 'robfig/cron', '*/10 * * * * *'],
    ['H * * * *', 'Jenkins', '0 * * * *'],
    ['H/15 * * * *', 'Jenkins', '*/15 * * * *'],
    ['H(0-29)/10 H(9-16) * * 1-5', 'Jenkins', '0-29/10 9 * * 1-5'],
    ['H H H * *', 'Jenkins', '0 0 1 * *'],
    ['H 4 * * THU', 'Jenkins', '0 4 * * THU'],
    ["cron('H 4 * * 1')", 'Jenkins', '0 4 * * 1'],
    ['TZ=Europe/London\nH 8 * * *', 'Jenkins', '0 8 * * *'],
    ['\u200B0 9 * * *', 'invisible character U+200B at position 1', '0 9 * * *'],
    ['0 9 * * MON\u00AD-FRI', 'invisible character U+00AD at position 12', '0 9 * * MON-FRI'],
    ['0 9 *\uFE0F * *', 'invisible character U+FE0F', '0 9 * * *'],
    ['0 9 * * *\u{E0020}', 'invisible character U+E0020', '0 9 * * *'],
    ['0 9 * * *\0', 'invisible character U+0000', '0 9 * * *'],
    ['1\uFEFF5 9 * * *', 'invisible character U+FEFF', '15 9 * * *'],
    ['0 9 * * MON\u2013FRI', 'character U+2013', '0 9 * * MON-FRI'],
    ['\u201C0 9 * * *\u201D', 'character U+201C', '0 9 * * *'],
    ['0 9 * * MON #2', 'may count weekdays, or start a comment', '0 9 * * MON#2'],
  ])('%j is refused, naming %s, for %s', (cron, origin, instead) => {
    expect(refusal(cron)).toContain(origin);
    expect(suggestions(cron)).toEqual([instead]);
    expect(parseCron(instead)).toEqual({ expression: instead });
  });

  it.each([
    ['0 12 * * ? *', "Set timeZone to 'UTC'"],
    ['cron(0 12 1 1 ? 2030)', 'no year, so it runs beyond 2030; give a Date to run once'],
    ['CRON_TZ=asia/tokyo 30 4 * * *', 'Set timeZone to "Asia/Tokyo"'],
    ['TZ=UTC+2 30 4 * * *', 'Set timeZone to the IANA name'],
    ['TZ=Nowhere 30 4 * * *', 'Set timeZone to the IANA name'],
    ['@every 1h', "{ fixedRate: '1h', initialDelay: '1h' }"],
    ['H H 1 * 1', "Set dayMatch to 'and'"],
  ])('says of %j what else keeps its meaning', (cron, advice) => {
    expect(refusal(cron)).toContain(advice);
  });

  it.each([
    ['@every 1h30m', "fixedRate: '1h 30m'"],
    ['rate(7 minutes)', "{ fixedRate: '7m' }"],
    ['rate(2 days)', "{ fixedRate: '2d' }"],
    ['@every often', 'Give the period as fixedRate'],
    ['at(2030-01-01T09:00:00)', 'Give a Date'],
    ['cron(0 25 * * ? *)', 'Also, the hour must be from 0 to 23'],
    ['cron(0 9 ? * 0 *)', 'name the days of the week'],
    ['H 0 30 2 *', 'Also, it never fires'],
  ])('offers no cron for %j, which has no equal', (cron, advice) => {
    expect(refusal(cron)).toContain(advice);
    expect(suggestions(cron)).toEqual([]);
  });

  it('gets only suggestions that are valid, whatever is mixed', () => {
    const field = fc.constantFrom(
      ...'* * * ? 1 2-6 6-2 7 0 H H/2 L 6L 2#1 */2 MON 2030'.split(' '),
    );
    const wrap = fc.constantFrom('%', 'cron(%)', 'TZ=UTC %', '"%"', '% # c', '% #2', '\u200B%');
    const fields = fc.array(field, { minLength: 5, maxLength: 7 });
    let checked = 0;
    fc.assert(
      fc.property(fields, wrap, wrap, (parts, inner, outer) => {
        const cron = outer.replace('%', inner.replace('%', parts.join(' ')));
        try {
          parseCron(cron);
        } catch (error) {
          expect((error as Error).message).toMatch(/^invalid cron expression/);
          for (const instead of suggestions(cron)) checked += Number(!!parseCron(instead));
        }
      }),
      { seed: 20300107, numRuns: 3000 },
    );
    expect(checked).toBeGreaterThan(20);
  });
});

describe('a value as an env file leaves it', () => {
  it.each([
    ['"0 9 * * *"', '0 9 * * *'],
    ["' 0 9 * * * '", '0 9 * * *'],
    ['`@daily`', '@daily'],
    [`'"0 9 * * *"'`, '0 9 * * *'],
    ['\uFEFF"0 9 * * *"\r', '0 9 * * *'],
    ['0 9 * * * # at nine', '0 9 * * *'],
    ['0 9 * * *\t#2', '0 9 * * *'],
    ["'0 9 * * *' # Ann's, not Bob's", '0 9 * * *'],
    ['"0 9 * * * # täglich"', '0 9 * * *'],
    ['0 9 * * MON#2', '0 9 * * MON#2'],
    ['"0 9 * * MON#2"# the second', '0 9 * * MON#2'],
    ['0 9 * * MON#2 # the 2nd', '0 9 * * MON#2'],
    ['0 9 * * MON # 2 reports', '0 9 * * MON'],
  ])('reads %j as %j', (typed, expression) => {
    expect(parseCron(typed)).toEqual({ expression });
  });

  it.each(['"0 9 * * *', `"0 9 * * *'`, '"0 9" * * *', '0 9 * * * # one\n0 10 * * *', '""'])(
    'refuses %j',
    (typed) => expect(() => parseCron(typed)).toThrow('invalid cron expression'),
  );

  const task = { schedule: { type: 'fixedRate', period: 1000 }, override: null } as const;

  it.each(['"-"', "'-'", '- # off', '"-" # off'])('reads %j as off', (off) => {
    for (const when of [off, { cron: off }, { fixedRate: off }, { fixedDelay: off }]) {
      expect(parseWhen(when, context)).toEqual({ type: 'off' });
      expect(localTiming(when, context).first(0).tickAt).toBeNull();
    }
    expect(parseScheduleRow({ cronExpression: off, timeZone: null }, task).cron).toBe('-');
  });

  it.each(['""', '# not set'])('reads %j in the schedule table as empty', (cronExpression) => {
    expect(parseScheduleRow({ cronExpression, timeZone: null }, task).cron).toBeNull();
  });
});

describe('? with a weekday by number', () => {
  it('gives both readings', () => {
    expect(() => nextRuns('0 0 9 ? * 2-6')).toThrow(
      'invalid cron expression "0 0 9 ? * 2-6": with ? as the day of the month, the day of the week ' +
        '"2-6" is MON-FRI in Quartz, where 1 is Sunday, and TUE-SAT in Spring, where 1 is Monday; ' +
        'write "0 0 9 ? * MON-FRI" for Quartz, or "0 0 9 ? * TUE-SAT" for Spring',
    );
  });

  it.each([
    ['1', 'SUN', 'MON'],
    ['7', 'SAT', 'SUN'],
    ['02', 'MON', 'TUE'],
    ['1-5', 'SUN-THU', 'MON-FRI'],
    ['6-7', 'FRI-SAT', 'SAT-SUN'],
    ['7-2', 'SAT,SUN,MON', 'SUN-TUE'],
    ['2,4,6', 'MON,WED,FRI', 'TUE,THU,SAT'],
    ['MON,4', 'MON,WED', 'MON,THU'],
    ['2/2', 'MON,WED,FRI', 'TUE,THU,SAT'],
    ['6L', 'FRIL', 'SATL'],
    ['6#3', 'FRI#3', 'SAT#3'],
  ])('%s is %s in Quartz and %s in Spring', (days, quartz, spring) => {
    for (const time of ['0 0 9', '0 9']) {
      expect(suggestions(`${time} ? * ${days}`)).toEqual(
        [quartz, spring].map((names) => `${time} ? * ${names}`),
      );
    }
    const runs = (cron: string) => nextRuns(cron, { from, count: 10, timeZone: 'UTC' });
    expect(runs(`0 9 ? * ${spring}`)).toEqual(runs(`0 9 * * ${days}`));
  });

  it.each(['0', '0-4', '1,0', '5-0', 'MON-FRI', 'FRI#3', 'MON/2', '*', '*/2', '1-7'])(
    'takes %s, which has no second reading a day apart',
    (days) => expect(parseCron(`0 0 9 ? * ${days}`).expression).toBe(`0 0 9 ? * ${days}`),
  );

  it('runs and describes a stored one as before', () => {
    const cron = '0 0 9 ? * 2-6';
    const friday = Date.parse('2027-04-16T09:00Z');
    expect(nextTick({ cron, timeZone: 'UTC' }, friday)).toBe(Date.parse('2027-04-17T09:00Z'));
    expect(describeCron(cron)).toBe(describeCron('0 0 9 * * TUE-SAT'));
  });
});
