import type { DataSource, EntityManager } from 'typeorm';
import { familyOf } from '../drivers/dialect-of.js';
import {
  honourPropagation,
  hostedManager,
  hostsOn,
  lendToHosts,
  type TransactionHost,
} from './nestjs-cls.js';
import type { OpenRun } from './open-run.js';
import { watchOpenings } from './opening.js';
import { patch, type Restore, restoreAll } from './patch.js';
import { routeIntoRuns } from './routing.js';
import { checkShape } from './shape.js';
import { ambientManager, TypeOrmTransactional } from './typeorm-transactional.js';

/** Opens a transaction, calls `work` in it, and commits if that resolves. */
export type OpenTransaction = (work: (manager: EntityManager) => Promise<void>) => Promise<unknown>;

/** The ways that an app has to open transactions, beside TypeORM's own and typeorm-transactional. */
export interface TransactionSources {
  readonly openTransaction?: OpenTransaction;
  /** Each `TransactionHost` of `@nestjs-cls/transactional`, whatever its adapter. */
  readonly transactionHosts?: readonly object[];
}

/** Fits runs' transactions into an app's TypeORM and its transaction libraries. The first run patches them. */
export class Integration {
  private readonly hosts: readonly TransactionHost[];
  // SQLite has one connection, so there the libraries too can only nest, and take no isolation level.
  private readonly isSqlite: boolean;
  private library?: TypeOrmTransactional;
  private checking?: Promise<void>;
  private restore?: Restore;
  private uncommitted = 0;

  constructor(
    private readonly dataSource: DataSource,
    private readonly sources: TransactionSources,
  ) {
    this.hosts = hostsOn(dataSource, sources.transactionHosts ?? []);
    this.isSqlite = familyOf(dataSource) === 'sqlite';
  }

  /** Rejects unless TypeORM and the libraries are as transactional runs need them. */
  check(): Promise<void> {
    return (this.checking ??= (async () => {
      checkShape(this.dataSource);
      this.library = await TypeOrmTransactional.of(this.dataSource).catch((error: unknown) =>
        this.sources.openTransaction ? undefined : Promise.reject(error),
      );
    })());
  }

  /** The manager of the transaction that a library has open for the calling code. */
  ambientManager(): EntityManager | undefined {
    return hostedManager(this.hosts) ?? ambientManager(this.dataSource);
  }

  /** Opens a run's transaction, after `check`. */
  async open(work: (manager: EntityManager) => Promise<void>): Promise<void> {
    const { dataSource, library, isSqlite } = this;
    this.restore ??= restoreAll([
      routeIntoRuns(dataSource),
      ...(library?.patch() ?? []),
      ...(isSqlite ? [] : [watchOpenings(dataSource), ...this.hosts.map(honourPropagation)]),
    ]);
    this.uncommitted++;
    const { openTransaction } = this.sources;
    const level = isSqlite ? undefined : 'READ COMMITTED';
    if (openTransaction) await openTransaction(work);
    else if (library) await library.open(level, work);
    else await (level ? dataSource.transaction(level, work) : dataSource.transaction(work));
  }

  /** Calls a handler, with the run's transaction as that of the libraries. */
  share(run: OpenRun, handler: () => Promise<void>): Promise<void> {
    if (!this.isSqlite) run.exits = this.library?.exitsOf(run.manager);
    return lendToHosts(run, this.hosts, handler);
  }

  /** Takes note that a transaction from `open` has committed. */
  committed(): void {
    this.uncommitted--;
  }

  /** Undoes the patches. What is left of a failed or abandoned run stays refused while it could connect. */
  close(): void {
    const { dataSource, restore } = this;
    this.restore = undefined;
    if (restore === undefined) return;
    if (this.uncommitted === 0 || !dataSource.isInitialized) return restore();
    const restoreDestroy = patch<DataSource['destroy']>(dataSource, 'destroy', (destroy) => () => {
      restoreDestroy();
      return destroy.call(dataSource).finally(restore);
    });
  }
}
