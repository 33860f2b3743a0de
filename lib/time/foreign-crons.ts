// Recognises the schedules of other tools, so that a refusal names the origin and a replacement.
import { show } from '../support/show.js';
import { FIELDS } from './cron-fields.js';
import { SPACED_NTH_WEEKDAY } from './cron-text.js';
import { formatDuration, parseDuration } from './duration.js';
import { nameWeekdays } from './numbered-weekdays.js';
import { normalizeZone } from './zone.js';

/** Why a text is not a valid cron here. */
interface Diagnosis {
  readonly cause: string;
  /** The same schedule with this cause fixed. It may still have another fault. */
  readonly rewritten?: string;
  /** What else the user must change to keep the schedule's meaning. */
  readonly advice?: string;
}

// Unicode spaces count as plain spaces, except U+FEFF: it has no width, so it must not split a field.
const INVISIBLE =
  /(?!\s)[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}\u2800]|(?<=\S)\uFEFF(?=\S)/gu;
const JENKINS_HASH = /^H(?:\((\d+)-(\d+)\))?(\/\d+)?$/;
const FROM_MINUTE = [FIELDS.minute, FIELDS.hour, FIELDS.day, FIELDS.month, FIELDS.weekday];
const YEAR = /^(\*|\?|\d{4}[\d,/-]*)$/;

/** Looks for another tool's syntax, or a word processor's characters, in the result of `unwrapCron`. */
export function diagnose(text: string): Diagnosis | undefined {
  const fields = text.toUpperCase().split(/\s+/);
  return (
    invisibleCharacter(text) ??
    lookalikeCharacter(text) ??
    zonePrefix(text) ??
    period(text) ??
    awsExpression(text) ??
    spacedNthWeekday(text) ??
    awsFields(fields) ??
    quartzFields(fields) ??
    jenkinsHash(fields)
  );
}

/** Finds a character that cannot be seen, as text copied from a web page or a chat may have. */
export function invisibleCharacter(text: string): Diagnosis | undefined {
  const index = text.search(INVISIBLE);
  if (index < 0) return undefined;
  return {
    cause: `it has the invisible character ${characterAt(text, index)}, as copied text may`,
    rewritten: text.replace(INVISIBLE, ''),
  };
}

function lookalikeCharacter(text: string): Diagnosis | undefined {
  const index = text.search(/[^\s\p{ASCII}]/u);
  if (index < 0) return undefined;
  const plain = text
    .normalize('NFKC')
    .replace(/[\p{Pd}\u2212]/gu, '-')
    .replace(/[\u2217\u204E]/g, '*')
    .replace(/[\u2018-\u201F]/g, '"');
  return {
    cause: `it has the character ${characterAt(text, index)}, which is not ASCII`,
    rewritten: /^[\s\p{ASCII}]*$/u.test(plain) ? plain : undefined,
  };
}

function characterAt(text: string, index: number): string {
  const code = text.codePointAt(index)!.toString(16).toUpperCase().padStart(4, '0');
  return `U+${code} at position ${index + 1}`;
}

function zonePrefix(text: string): Diagnosis | undefined {
  const [, key, zone = '', rest] = /^((?:CRON_)?TZ)\s*=\s*([^\s;]*)[\s;]*(.*)$/is.exec(text) ?? [];
  if (key === undefined) return undefined;
  return {
    cause: `${key.toUpperCase()}= in front is how a crontab or Go's robfig/cron sets the zone`,
    rewritten: rest,
    advice: `Set timeZone to ${zoneToSet(zone.replace(/["']/g, ''))}`,
  };
}

function zoneToSet(typed: string): string {
  try {
    const zone = normalizeZone(typed);
    // TZ=UTC+2 is west of UTC in POSIX and east of UTC here, so an offset is not suggested.
    if (!/^[+-]/.test(zone)) return show(zone);
  } catch {
    // Suggesting an unknown zone would only lead to another error.
  }
  return 'the IANA name of the zone';
}

function period(text: string): Diagnosis | undefined {
  const every = /^@every\b\s*(.*)$/i.exec(text)?.[1];
  const rate = /^rate\s*\((.*)\)$/i.exec(text)?.[1];
  const length = every ?? rate;
  if (length === undefined) return undefined;
  const origin = rate === undefined ? "@every is from Go's robfig/cron" : 'rate(…) is from AWS';
  const cause = `${origin}, and is a period, not a cron`;
  const milliseconds = periodOf(length);
  if (milliseconds === undefined) return { cause, advice: 'Give the period as fixedRate' };

  const time = `'${formatDuration(milliseconds)}'`;
  // AWS starts at once, and robfig/cron after one period.
  const options = `fixedRate: ${time}${rate === undefined ? `, initialDelay: ${time}` : ''}`;
  const cron = cronOfPeriod(milliseconds / 1000);
  const onTheClock = cron === undefined ? '' : `, or write ${show(cron)} to run on the clock`;
  return { cause, advice: `Give { ${options} } to @Scheduled or scheduleTask${onTheClock}` };
}

function periodOf(text: string): number | undefined {
  try {
    const milliseconds = parseDuration(text);
    // Neither AWS nor robfig/cron accepts a bare number, or a period under a second.
    return /[a-z]/i.test(text) && milliseconds >= 1000 ? milliseconds : undefined;
  } catch {
    return undefined;
  }
}

/** A step restarts each minute, hour or day, so a period has a cron only if it divides that unit. */
function cronOfPeriod(seconds: number): string | undefined {
  const step = (count: number, within: number): string | undefined => {
    if (!Number.isInteger(count) || within % count !== 0) return undefined;
    return count === within ? '0' : count === 1 ? '*' : `*/${count}`;
  };
  const [second, minute, hour] = [
    step(seconds, 60),
    step(seconds / 60, 60),
    step(seconds / 3600, 24),
  ];
  if (hour !== undefined) return `0 ${hour} * * *`;
  if (minute !== undefined) return `${minute} * * * *`;
  return second === undefined ? undefined : `${second} * * * * *`;
}

function awsExpression(text: string): Diagnosis | undefined {
  if (/^at\s*\(.*\)$/i.test(text)) {
    return { cause: 'at(…) is from AWS, and is one time, not a cron', advice: 'Give a Date' };
  }
  const inner = /^cron\s*\(\s*(["']?)(.*)\1\s*\)$/i.exec(text)?.[2]?.trim();
  if (inner === undefined) return undefined;
  const fields = inner.toUpperCase().split(/\s+/);
  if (fields.length !== 6) return { cause: 'cron(…) is from AWS or Jenkins', rewritten: inner };
  return fromAws('cron(…) is from AWS, whose six fields go from the minute to the year', fields);
}

/** AWS needs a `?` in a day field, which here would be the hour or the month. */
function awsFields(fields: string[]): Diagnosis | undefined {
  const isAws = fields.length === 6 && (fields[2] === '?') !== (fields[4] === '?');
  if (!isAws || !YEAR.test(fields[5]!)) return undefined;
  return fromAws("it has AWS's six fields, which go from the minute to the year", fields);
}

function fromAws(cause: string, fields: string[]): Diagnosis {
  const { rewritten, advice } = fromQuartz(fields);
  const zone = "Set timeZone to 'UTC', unless the schedule had another zone in AWS";
  return { cause, rewritten, advice: advice === undefined ? zone : `${advice}. ${zone}` };
}

function quartzFields(fields: string[]): Diagnosis | undefined {
  if (fields.length !== 7 || !YEAR.test(fields[6]!)) return undefined;
  const { rewritten, advice } = fromQuartz(fields.slice(1));
  // If the year and the weekdays are fine, the parser's own message names the invalid field.
  if (rewritten === undefined || !/\d/.test(fields[5]! + fields[6]!)) return undefined;
  return {
    cause: "it has Quartz's seven fields, which end with the year and number Sunday as 1",
    rewritten: `${fields[0]} ${rewritten}`,
    advice,
  };
}

/** Translates the fields from the minute to the year, which AWS took from Quartz. */
function fromQuartz(fields: string[]): Omit<Diagnosis, 'cause'> {
  const [weekday = '', year = ''] = fields.slice(4);
  const days = nameWeekdays(weekday, 'Quartz');
  if (days === undefined || !YEAR.test(year)) {
    return { advice: 'Leave out the year, and name the days of the week, as in MON-FRI' };
  }
  const others = fields.slice(0, 4).map((field, index) => splitWraps(field, FROM_MINUTE[index]!));
  return {
    rewritten: [...others, days].map((field) => (field === '?' ? '*' : field)).join(' '),
    advice: /\d/.test(year)
      ? `A cron here has no year, so it runs beyond ${year}; give a Date to run once`
      : undefined,
  };
}

/** Splits a range that wraps around, such as the hours `20-2`, which Quartz allows. */
function splitWraps(field: string, { min, max }: { min: number; max: number }): string {
  return field.replace(/(?<=^|,)(\d+)-(\d+)(?=$|,)/g, (range, from: string, to: string) =>
    Number(from) > Number(to) ? `${from}-${max},${min}-${to}` : range,
  );
}

function spacedNthWeekday(text: string): Diagnosis | undefined {
  if (!SPACED_NTH_WEEKDAY.test(text)) return undefined;
  return {
    cause: 'the # after a space may count weekdays, or start a comment',
    rewritten: text.replace(SPACED_NTH_WEEKDAY, '#$1'),
    advice: 'If it is a comment, leave it out',
  };
}

function jenkinsHash(fields: string[]): Diagnosis | undefined {
  if (fields.length !== 5 && fields.length !== 6) return undefined;
  const bounds = [FIELDS.second, ...FROM_MINUTE].slice(-fields.length);
  const fixed = fields.map((field, index) => {
    const lowest = (_: string, from?: string, to?: string, step?: string): string => {
      if (step === undefined) return from ?? String(bounds[index]!.min);
      return `${from === undefined ? '*' : `${from}-${to}`}${step}`;
    };
    return field
      .split(',')
      .map((item) => item.replace(JENKINS_HASH, lowest))
      .join(',');
  });
  if (fixed.join(' ') === fields.join(' ')) return undefined;
  const hasBothDays = fields.at(-3) !== '*' && fields.at(-1) !== '*';
  return {
    cause: "H is from Jenkins, which picks a value by the job's name to spread the load",
    rewritten: fixed.join(' '),
    advice:
      'The jitter option spreads runs here' +
      (hasBothDays ? ". Set dayMatch to 'and', as Jenkins needs both day fields to match" : ''),
  };
}
