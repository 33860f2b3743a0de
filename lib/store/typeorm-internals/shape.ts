import type { DataSource } from 'typeorm';
import type { Driver } from '../driver.js';
import { depthOf } from './handles.js';

/** The manager's methods that acquire a connection, other than `transaction`. The rest use `query` or a builder. */
export const MANAGER_METHODS = ['save', 'remove', 'softRemove', 'recover', 'clear'];

const SELECT_METHODS = [
  'execute',
  'getRawMany',
  'getRawAndEntities',
  'getCount',
  'getExists',
  'getManyAndCount',
  'stream',
];

/** The prototype of every manager, in the app's copy of TypeORM. */
export function managerPrototype(dataSource: DataSource): object {
  return Object.getPrototypeOf(dataSource.createEntityManager()) as object;
}

/** The methods of the query builders that acquire a connection, each with its prototype. */
export function builderMethods(dataSource: DataSource): [prototype: object, key: string][] {
  const prototypeOf = (builder: object): object => Object.getPrototypeOf(builder) as object;
  const select = dataSource.createQueryBuilder();
  const writers = [select.insert(), select.update(), select.delete(), select.softDelete()];
  return [
    ...SELECT_METHODS.map((key): [object, string] => [prototypeOf(select), key]),
    ...writers.map((writer): [object, string] => [prototypeOf(writer), 'execute']),
  ];
}

/** Throws unless TypeORM has all that transactional runs patch or read. It changes nothing. */
export function checkInternals(dataSource: DataSource, driver: Driver): void {
  // A runner acquires no connection before its first statement.
  const runner = dataSource.driver.createQueryRunner('master');
  const manager = managerPrototype(dataSource);
  const methods: [object, string][] = [
    ...['transaction', ...MANAGER_METHODS].map((key): [object, string] => [manager, key]),
    ...builderMethods(dataSource),
    [runner, 'stream'],
    [runner, 'release'],
  ];
  const facts: Record<string, boolean> = {
    'QueryRunner.transactionDepth': typeof depthOf(runner) === 'number',
    'QueryBuilder.queryRunner':
      Reflect.get(dataSource.createQueryBuilder(runner), 'queryRunner') === runner,
    ...driver.runs.findInternals?.(runner),
  };
  for (const [owner, key] of methods) {
    facts[`${owner.constructor.name}.${key}`] = typeof Reflect.get(owner, key) === 'function';
  }
  const missing = Object.keys(facts).filter((name) => !facts[name]);
  if (missing.length === 0) return;
  throw new Error(
    `Transactional runs do not work with this version of TypeORM, which lacks ${missing.join(', ')}. ` +
      'Update nestjs-distributed-schedule, or go back to the TypeORM that you had',
  );
}
