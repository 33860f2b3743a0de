import type { DataSource, EntityManager } from 'typeorm';
import { dataSourceOf } from './handles.js';
import { type OpenRun, outsideRun } from './open-run.js';
import { patch, type Restore, restoreAll } from './patch.js';

type Call = (...values: unknown[]) => Promise<unknown>;

/** The members of the `TransactionHost` of `@nestjs-cls/transactional` that the scheduler uses. */
export interface TransactionHost {
  readonly tx: unknown;
  isTransactionActive(): boolean;
  withTransaction(work: () => Promise<void>): Promise<unknown>;
  withoutTransaction(work: () => Promise<void>): Promise<unknown>;
}

/** The hosts whose adapter is TypeORM's, on this DataSource. */
export function hostsOn(dataSource: DataSource, hosts: readonly object[]): TransactionHost[] {
  return (hosts as TransactionHost[]).filter(
    ({ tx }) => tx && dataSourceOf(tx as EntityManager) === dataSource,
  );
}

/** The manager of the `@nestjs-cls/transactional` transaction that the calling code is in, if any. */
export function hostedManager(hosts: readonly TransactionHost[]): EntityManager | undefined {
  return hosts.find((host) => host.isTransactionActive())?.tx as EntityManager | undefined;
}

/** Calls `work` with the run's transaction as each host's current one, so that `@Transactional()` joins it. */
export async function shareWithHosts(
  run: OpenRun,
  [host, ...others]: readonly TransactionHost[],
  work: () => Promise<void>,
): Promise<void> {
  if (host === undefined) return work();
  const next = (): Promise<void> => shareWithHosts(run, others, work);
  // `openTransaction` has already opened the transaction through this host.
  if (host.isTransactionActive()) return next();
  run.isSharing = true;
  await host.withTransaction(next);
}

/** Makes `RequiresNew` and `NotSupported` leave a run's transaction, as they leave any other. */
export function honourPropagation(host: TransactionHost): Restore {
  const leave = (method: string, leaves: (propagation: unknown) => boolean): Restore =>
    patch<Call>(host, method, (original) => (...values) => {
      const call = (): Promise<unknown> => original.apply(host, values);
      // With no active transaction, the caller may be left over from a failed run, or in a separate context.
      return leaves(values[0]) && host.isTransactionActive() ? outsideRun(call) : call();
    });
  return restoreAll([
    leave('withTransaction', (propagation) => propagation === 'REQUIRES_NEW'),
    leave('withoutTransaction', () => true),
  ]);
}
