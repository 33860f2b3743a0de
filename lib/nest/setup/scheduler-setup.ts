import { isDeepStrictEqual } from 'node:util';
import { DataSource, type DataSourceOptions } from 'typeorm';
import { Engine } from '../../engine.js';
import { ENGINE_OPTION_KEYS } from '../../runtime/settings.js';
import { dialectOf } from '../../store/drivers/dialect-of.js';
import { checking, messageOf, SchedulerDatabaseError } from '../../support/errors.js';
import { show } from '../../support/show.js';
import { checkKeys } from '../../support/validation.js';
import { logger } from '../common/logger.js';
import { findTransactionHosts, type ProviderFinder } from '../common/provider-finder.js';
import type { DistributedScheduleOptions } from './distributed-schedule.options.js';

/** Each `forRoot()` provides its options under this token. */
export const MODULE_OPTIONS = Symbol('DistributedScheduleOptions');

/** The test kit provides its `Simulation` under this token. */
export const SIMULATION = Symbol('Simulation');

/** What the test kit puts in place of the real world. */
export interface Simulation {
  /** The engine that the test kit drives. */
  readonly engine: Pick<typeof Engine, 'open'>;
  /** The manual clock, in epoch milliseconds. */
  readonly clock: () => number;
  /** Options that replace the app's. */
  readonly overrides: DistributedScheduleOptions;
  /** The database of an app that has none. */
  readonly fallbackDatabase: DataSourceOptions;
  /** The namespace to use on this database, if not the app's. */
  namespaceOn(dataSource: DataSource): string | undefined;
}

interface Database {
  readonly dataSource: DataSource;
  /** Whether the module opened the DataSource, and so must close it. */
  readonly owned: boolean;
}

const OPTION_KEYS = [...ENGINE_OPTION_KEYS, 'dataSource', 'exclude', 'alerts', 'locks'];

/** The module's checked options, and the database and engine that were opened from them. */
export class SchedulerSetup {
  private constructor(
    readonly options: DistributedScheduleOptions,
    readonly engine: Engine,
    readonly database: Database,
    readonly clock: (() => number) | undefined,
  ) {}

  static async open(finder: ProviderFinder): Promise<SchedulerSetup> {
    const [simulation] = await finder.instances<Simulation>(SIMULATION);
    const given = await finder.instances<unknown>(MODULE_OPTIONS);
    const options = checking('DistributedScheduleModule', () =>
      checkOptions({ ...soleOptions(given), ...simulation?.overrides }),
    );
    const database = await findDatabase(options.dataSource, finder, simulation);
    try {
      const { dataSource, exclude, alerts, locks, ...engineOptions } = options;
      engineOptions.namespace = simulation?.namespaceOn(database.dataSource) ?? options.namespace;
      if (database.owned && !isDataSourceOptions(dataSource)) engineOptions.createTables = true;
      const engine = await (simulation?.engine ?? Engine).open(database.dataSource, engineOptions, {
        logger,
        separateDatabase: isDataSourceOptions(dataSource),
        clock: simulation?.clock,
        mayBeGuest: options.runTasks === undefined && simulation === undefined,
        transactionHosts: await findTransactionHosts(finder),
      });
      const applied = { ...options, ...engineOptions };
      return new SchedulerSetup(applied, engine, database, simulation?.clock);
    } catch (error) {
      await release(database);
      throw error;
    }
  }

  /** Closes the DataSource, if the module opened it. */
  closeDatabase(): Promise<void> {
    return release(this.database);
  }
}

/** Returns the options of the only `forRoot()` that has any. A library may call `forRoot()` without options. */
function soleOptions(given: unknown[]): object {
  const [first = {}, ...others] = given
    .map((options) => checkKeys(options, OPTION_KEYS, 'the options'))
    .filter((options) => Object.keys(options).length > 0);
  if (others.some((other) => !isDeepStrictEqual(other, first))) {
    throw new Error(
      'it is imported more than once with different options; configure it in the root module only',
    );
  }
  return first;
}

function checkOptions(options: DistributedScheduleOptions): DistributedScheduleOptions {
  const { dataSource, exclude, alerts } = checkKeys(options, OPTION_KEYS, 'the options');
  if (exclude !== undefined && typeof exclude !== 'function') {
    throw new Error(`exclude must be a function of a job's name, got ${show(exclude)}`);
  }
  if (alerts !== undefined) {
    const { handler } = checkKeys(alerts, ['handler', 'afterFailures'], 'alerts');
    if (typeof handler !== 'function') {
      throw new Error(`alerts.handler must be a class, got ${show(handler)}`);
    }
  }
  const isName = dataSource === undefined || typeof dataSource === 'string';
  if (!isName && !isDataSource(dataSource) && !isDataSourceOptions(dataSource)) {
    // The value stays out of the message, as it may hold a password.
    throw new Error('dataSource must be a name, a DataSource, or DataSourceOptions with a type');
  }
  return options;
}

async function findDatabase(
  choice: DistributedScheduleOptions['dataSource'] = 'default',
  finder: ProviderFinder,
  simulation?: Simulation,
): Promise<Database> {
  if (isDataSourceOptions(choice)) return openDatabase(choice);
  const found = typeof choice === 'string' ? await finder.instances(tokenOf(choice)) : [choice];
  // A test may have replaced the DataSource with a mock.
  const [dataSource, another] = found.filter(isDataSource);
  if (dataSource === undefined && simulation) return openDatabase(simulation.fallbackDatabase);
  const which = typeof choice === 'string' ? `DataSource named ${show(choice)}` : 'DataSource';
  if (dataSource === undefined || another !== undefined) {
    throw new Error(
      dataSource === undefined
        ? `DistributedScheduleModule found no ${which}. Import TypeOrmModule.forRoot(), or set ` +
            'its dataSource option to a name, a DataSource or DataSourceOptions'
        : `DistributedScheduleModule found more than one ${which}. Choose with its dataSource option`,
    );
  }
  if (!dataSource.isInitialized) {
    throw new Error(
      `DistributedScheduleModule: the ${which} is not initialized. Initialize it first, or give ` +
        'DataSourceOptions for the module to open',
    );
  }
  return { dataSource, owned: false };
}

/** The token under which `@nestjs/typeorm` provides a DataSource. */
function tokenOf(name: string): unknown {
  return name === 'default' ? DataSource : `${name}DataSource`;
}

async function openDatabase(options: DataSourceOptions): Promise<Database> {
  // This throws for a driver that is not supported.
  dialectOf({ options });
  try {
    return { dataSource: await new DataSource(options).initialize(), owned: true };
  } catch (cause) {
    const message = `Cannot open the scheduler's ${options.type} database: ${messageOf(cause)}`;
    throw new SchedulerDatabaseError(message, { cause });
  }
}

async function release({ dataSource, owned }: Database): Promise<void> {
  if (owned && dataSource.isInitialized) await dataSource.destroy();
}

// Not `instanceof`: a workspace may hold two copies of TypeORM.
function isDataSource(value: unknown): value is DataSource {
  return isDataSourceOptions((value as Partial<DataSource> | null | undefined)?.options);
}

function isDataSourceOptions(value: unknown): value is DataSourceOptions {
  return typeof (value as Partial<DataSourceOptions> | null | undefined)?.type === 'string';
}
