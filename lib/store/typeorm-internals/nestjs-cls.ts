import type { DataSource, EntityManager } from 'typeorm';
import { dataSourceOf } from './handles.js';
import { type OpenRun, outsideRun } from './open-run.js';
import { patch, type Restore, restoreAll } from './patch.js';

type Call = (...values: unknown[]) => Promise<unknown>;

/** What is used of the `TransactionHost` of `@nestjs-cls/transactional`. */
export interface TransactionHost {
  readonly tx: unknown;
  isTransactionActive(): boolean;
  withTransaction(work: () => Promise<void>): Promise<unknown>;
  withoutTransaction(work: () => Promise<void>): Promise<unknown>;
}

/** Those of an app's hosts whose adapter is TypeORM's, on this DataSource. */
export function hostsOn(dataSource: DataSource, hosts: readonly object[]): TransactionHost[] {
  return (hosts as TransactionHost[]).filter(
    ({ tx }) => tx && dataSourceOf(tx as EntityManager) === dataSource,
  );
}

/** The manager of the `@nestjs-cls/transactional` transaction that the calling code is in, if any. */
export function hostedManager(hosts: readonly TransactionHost[]): EntityManager | undefined {
  return hosts.find((host) => host.isTransactionActive())?.tx as EntityManager | undefined;
}

/** Calls `work` with the run's transaction as that of each host, so that `@Transactional()` joins it. */
export async function lendToHosts(
  run: OpenRun,
  [host, ...others]: readonly TransactionHost[],
  work: () => Promise<void>,
): Promise<void> {
  if (host === undefined) return work();
  const next = (): Promise<void> => lendToHosts(run, others, work);
  // `openTransaction` has opened it through this host.
  if (host.isTransactionActive()) return next();
  run.isLending = true;
  await host.withTransaction(next);
}

/** Has `RequiresNew` and `NotSupported` leave a run's transaction, as they would any other. */
export function honourPropagation(host: TransactionHost): Restore {
  const leaving =
    (leaves: (values: unknown[]) => boolean) =>
    (original: Call): Call =>
    (...values) => {
      const call = (): Promise<unknown> => original.apply(host, values);
      // With none active, the caller may be what is left of a failed run, or in a context of its own.
      return leaves(values) && host.isTransactionActive() ? outsideRun(call) : call();
    };
  return restoreAll([
    patch(
      host,
      'withTransaction',
      leaving(([propagation]) => propagation === 'REQUIRES_NEW'),
    ),
    patch(
      host,
      'withoutTransaction',
      leaving(() => true),
    ),
  ]);
}
