import type { DataSource, EntityManager, QueryRunner } from 'typeorm';
import { dataSourceOf } from './handles.js';
import { OpenRun, outsideRun } from './open-run.js';
import { patch, type Restore, restoreAll } from './patch.js';
import { builderMethods, MANAGER_METHODS, managerPrototype } from './shape.js';

type Call<This> = (this: This, ...values: unknown[]) => Promise<unknown>;
type Builder = Pick<EntityManager, 'connection' | 'queryRunner'>;
type Work = (manager: EntityManager) => Promise<unknown>;

/** The patches of one copy of TypeORM, which all its DataSources share. */
const copies = new WeakMap<object, { users: number; restore: Restore }>();

/**
 * Routes all that a transactional handler does through a DataSource into the run's transaction. It
 * patches each method in which TypeORM acquires a connection for a caller that passed no runner. The
 * patches decide at each call, so no repository or builder keeps a run's connection.
 */
export function routeIntoRuns(dataSource: DataSource): Restore {
  const prototype = managerPrototype(dataSource);
  const copy = copies.get(prototype) ?? { users: 0, restore: patchPrototypes(dataSource) };
  copies.set(prototype, copy);
  copy.users++;
  const cache = dataSource.queryResultCache;
  const restoreOwn = restoreAll([
    patch(dataSource, 'query', routeRunnerArgument(2)),
    // A run caches results in its transaction, where another connection would miss them or wait for them.
    ...(cache ? [patch(cache, 'remove', routeRunnerArgument(1, dataSource))] : []),
    ...(cache ? [patch(cache, 'clear', routeRunnerArgument(0, dataSource))] : []),
  ]);
  return (): void => {
    restoreOwn();
    if (--copy.users > 0) return;
    copies.delete(prototype);
    copy.restore();
  };
}

// The prototypes are patched, because a custom repository often has a manager from `createEntityManager()`.
function patchPrototypes(dataSource: DataSource): Restore {
  const manager = managerPrototype(dataSource);
  return restoreAll([
    patch(manager, 'transaction', routeTransaction),
    ...MANAGER_METHODS.map((key) => patch(manager, key, routeManagerCall)),
    ...builderMethods(dataSource).map(([builder, key]) => patch(builder, key, routeBuilderCall)),
  ]);
}

/** Routes a method whose argument at `index` is an optional runner. A DataSource is its own `owner`. */
function routeRunnerArgument(index: number, owner?: DataSource) {
  return (original: Call<DataSource>): Call<DataSource> =>
    function (...values) {
      const named = (values[index] ?? undefined) as QueryRunner | undefined;
      const run = OpenRun.of(owner ?? this, named);
      if (!run) return original.apply(this, values);
      return run.join((runner) => original.apply(this, Object.assign(values, { [index]: runner })));
    };
}

function routeManagerCall(original: Call<EntityManager>): Call<EntityManager> {
  return function (...values) {
    const dataSource = dataSourceOf(this);
    const run = OpenRun.of(dataSource, this.queryRunner);
    if (!run) return original.apply(this, values);
    return run.join((runner) =>
      original.apply(runner ? run.manager : dataSource.createEntityManager(), values),
    );
  };
}

function routeBuilderCall(original: Call<Builder>): Call<Builder> {
  return function (...values) {
    const run = OpenRun.of(dataSourceOf(this as EntityManager), this.queryRunner);
    if (!run) return original.apply(this, values);
    // The runner is set on a view of the builder, because the app may reuse the builder outside this run.
    return run.join((queryRunner) =>
      original.apply(Object.assign(Object.create(this) as Builder, { queryRunner }), values),
    );
  };
}

function routeTransaction(original: Call<EntityManager>): Call<EntityManager> {
  return function (...values) {
    const dataSource = dataSourceOf(this);
    const run = OpenRun.of(dataSource, this.queryRunner);
    // The first argument may be an isolation level, which a savepoint ignores.
    const work = values.find((value) => typeof value === 'function') as Work | undefined;
    if (!run || !work) return original.apply(this, values);
    const separately = (): Promise<unknown> =>
      outsideRun(() => original.apply(dataSource.createEntityManager(), values));
    if (!run.isOpen) return run.afterEnd(separately);
    if (run.propagation?.isIndependent(work)) return separately();
    if (!run.isSharing) return run.savepoints.nest(() => work(run.manager));
    run.isSharing = false;
    return work(run.manager);
  };
}
