import { hostname } from 'node:os';
import { checking } from '../support/errors.js';
import { show } from '../support/show.js';
import {
  checkBoolean,
  checkChoice,
  checkCount,
  checkKeys,
  checkName,
} from '../support/validation.js';
import { parsePolicy, type Policy, type PolicyLimits } from '../task/policy.js';
import { blankToUndefined } from '../task/schedule/schedule.js';
import { checkDuration } from '../time/duration.js';
import { normalizeZone } from '../time/zone.js';
import type { EngineOptions, HistoryOptions } from './options.js';

/** The checked options, with their defaults. Durations are milliseconds. */
export interface Settings
  extends
    PolicyLimits,
    Pick<EngineOptions, 'schema' | 'tablePrefix' | 'timeZone' | 'wrapRun' | 'openTransaction'> {
  readonly createTables: boolean;
  readonly namespace: string;
  readonly runTasks: boolean;
  readonly nodeId: string;
  readonly lease: number;
  readonly pollInterval: number;
  readonly refreshInterval: number;
  readonly shutdownTimeout: number;
  readonly overdueAfter: number;
  readonly concurrency: number;
  readonly defaults: Policy;
  readonly history: {
    readonly keep: NonNullable<HistoryOptions['keep']>;
    readonly retention: number;
  };
}

/** The keys of `EngineOptions`. */
export const ENGINE_OPTION_KEYS = [
  'schema',
  'tablePrefix',
  'createTables',
  'namespace',
  'runTasks',
  'nodeId',
  'lease',
  'pollInterval',
  'refreshInterval',
  'shutdownTimeout',
  'overdueAfter',
  'concurrency',
  'pools',
  'timeZone',
  'defaults',
  'history',
  'wrapRun',
  'openTransaction',
] as const satisfies readonly (keyof EngineOptions)[];

const LONGEST_INTERVAL_MS = 24 * 3_600_000;
const MAX_NAMESPACE_LENGTH = 100;
const POOL_NAME = /^[^:]{1,64}$/u;

/** Checks the options. */
export function parseSettings(options: EngineOptions, separateDatabase: boolean): Settings {
  return checking("The scheduler's options", () => {
    checkKeys(options, ENGINE_OPTION_KEYS, 'the options');
    const limits = { pools: parsePools(options.pools ?? {}), separateDatabase };
    const zone = blankToUndefined(options.timeZone);
    const history = checkKeys(options.history ?? {}, ['keep', 'retention'], 'history');
    return {
      ...limits,
      schema: options.schema,
      tablePrefix: options.tablePrefix,
      createTables: checkBoolean(options.createTables ?? true, 'createTables'),
      namespace: checkName(options.namespace ?? 'default', 'namespace', MAX_NAMESPACE_LENGTH),
      runTasks: checkBoolean(options.runTasks ?? true, 'runTasks'),
      nodeId: checkName(options.nodeId ?? `${hostname()}:${process.pid}`, 'nodeId'),
      lease: checkInterval(options.lease ?? '30s', 'lease', 100),
      pollInterval: checkInterval(options.pollInterval ?? '1s', 'pollInterval', 10),
      refreshInterval: checkInterval(options.refreshInterval ?? '5s', 'refreshInterval', 10),
      shutdownTimeout: checkInterval(options.shutdownTimeout ?? '25s', 'shutdownTimeout', 0),
      overdueAfter: checkDuration(options.overdueAfter ?? '5m', 'overdueAfter', 1),
      concurrency: checkCount(options.concurrency ?? 20, 'concurrency'),
      timeZone: zone === undefined ? undefined : checking('timeZone', () => normalizeZone(zone)),
      defaults: checking('defaults', () => parsePolicy(options.defaults, limits)),
      history: {
        keep: checkChoice(history.keep ?? 'all', ['all', 'failures', 'none'], 'history.keep'),
        retention: checkDuration(history.retention ?? '7d', 'history.retention', 1),
      },
      wrapRun: checkFunction(options.wrapRun, 'wrapRun'),
      openTransaction: checkFunction(options.openTransaction, 'openTransaction'),
    };
  });
}

function checkInterval(value: unknown, what: string, min: number): number {
  const milliseconds = checkDuration(value, what, min);
  if (milliseconds > LONGEST_INTERVAL_MS) {
    throw new Error(`${what} must be at most a day, got ${show(value)}`);
  }
  return milliseconds;
}

function checkFunction<T>(value: T, what: string): T {
  if (value === undefined || typeof value === 'function') return value;
  throw new Error(`${what} must be a function, got ${show(value)}`);
}

function parsePools(pools: object): Record<string, number> {
  const entries = Object.entries(checkKeys(pools, Object.keys(pools), 'pools'));
  return Object.fromEntries(
    entries.map(([name, size]) => {
      if (!POOL_NAME.test(checkName(name, 'name of a pool'))) {
        throw new Error(`a pool's name has at most 64 characters and no colon, got ${show(name)}`);
      }
      return [name, checkCount(size, `the size of the pool ${show(name)}`)];
    }),
  );
}
