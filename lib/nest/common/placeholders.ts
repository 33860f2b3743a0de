import { Injectable } from '@nestjs/common';
import { show } from '../../support/show.js';
import { blankToUndefined } from '../../task/schedule/schedule.js';
import { isSingleton, ProviderFinder } from './provider-finder.js';

interface Configuration {
  get(key: string): unknown;
}

/** The options that hold a cron, a duration, a time, a zone or a calendar, and `retry`, which has durations inside. */
const FILLED_KEYS = new Set([
  'cron',
  'fixedRate',
  'fixedDelay',
  'initialDelay',
  'timeZone',
  'startAt',
  'endAt',
  'calendar',
  'onHoliday',
  'misfireThreshold',
  'timeout',
  'lockAtMostFor',
  'jitter',
  'retry',
  'delay',
  'maxDelay',
]);

/** Fills `${key}` and `${key:default}` from the app's `ConfigService`, else from the environment. */
@Injectable()
export class Placeholders {
  private configuration?: Configuration | null;

  constructor(private readonly finder: ProviderFinder) {}

  /** Returns a copy of a schedule or policy with its placeholders filled, and any other value unchanged. */
  fill<T>(options: T): T {
    if (Object.prototype.toString.call(options) !== '[object Object]') return options;
    const entries = Object.entries(options as object).map(([key, value]: [string, unknown]) => {
      if (!FILLED_KEYS.has(key)) return [key, value];
      return [key, typeof value === 'string' ? this.fillText(value) : this.fill(value)];
    });
    return Object.fromEntries(entries) as T;
  }

  /** Returns the text with its placeholders filled. Throws if one has neither a value nor a default. */
  fillText(text: string): string {
    const start = text.indexOf('${');
    if (start < 0) return text;
    const end = closingBrace(text, start);
    const [key = '', ...fallback] = text.slice(start + 2, end).split(':');
    const names = spellings(key.trim());
    const value =
      this.lookUp(names) ?? (fallback.length > 0 ? this.fillText(fallback.join(':')) : undefined);
    if (value === undefined) {
      throw new Error(
        `the placeholder ${show(text.slice(start, end + 1))} has no value; ` +
          `set ${names.join(' or ')}, or give it a default after a colon`,
      );
    }
    return text.slice(0, start) + value + this.fillText(text.slice(end + 1));
  }

  private lookUp(names: string[]): string | undefined {
    const value = [
      ...names.map((name) => this.configured(name)),
      ...names.map((name) => process.env[name]),
    ].find((found) => blankToUndefined(found) !== undefined);
    if (value === undefined || typeof value === 'string') return value;
    if (typeof value === 'number') return String(value);
    throw new Error(`the setting ${show(names[0])} must be a string or a number`);
  }

  private configured(name: string): unknown {
    // The service is found by name, so that @nestjs/config need not be installed.
    this.configuration ??=
      this.finder
        .where((wrapper) => wrapper.name === 'ConfigService' && isSingleton(wrapper))
        .map((wrapper) => wrapper.instance as Configuration | undefined)
        .find((service) => typeof service?.get === 'function') ?? null;
    try {
      return this.configuration?.get(name);
    } catch {
      // An app's own ConfigService often throws for a key that is not set.
      return undefined;
    }
  }
}

/** `report.fixedRate` is also `REPORT_FIXED_RATE` and, as in Spring, `REPORT_FIXEDRATE`. */
function spellings(key: string): string[] {
  const snake = key.replace(/([a-z\d])([A-Z])/g, '$1_$2').replace(/[.-]/g, '_');
  const spring = key.replaceAll('-', '').replaceAll('.', '_');
  return [...new Set([key, snake.toUpperCase(), spring.toUpperCase()])];
}

function closingBrace(text: string, start: number): number {
  for (let index = start, depth = 0; index < text.length; index++) {
    if (text[index] === '{') depth++;
    if (text[index] === '}' && --depth === 0) return index;
  }
  throw new Error(`the placeholder in ${show(text)} has no closing brace`);
}
