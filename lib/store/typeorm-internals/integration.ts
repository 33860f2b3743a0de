import type { DataSource, EntityManager } from 'typeorm';
import type { Driver } from '../driver.js';
import {
  honourPropagation,
  hostedManager,
  hostsOn,
  shareWithHosts,
  type TransactionHost,
} from './nestjs-cls.js';
import type { OpenRun } from './open-run.js';
import { watchOpenings } from './opening.js';
import { patch, type Restore, restoreAll } from './patch.js';
import { routeIntoRuns } from './routing.js';
import { checkInternals } from './shape.js';
import { ambientManager, TypeOrmTransactional } from './typeorm-transactional.js';

/** Opens a transaction, calls `work` in it, and commits if that resolves. */
export type OpenTransaction = (work: (manager: EntityManager) => Promise<void>) => Promise<unknown>;

/** The app's ways to open transactions, other than TypeORM's own and typeorm-transactional. */
export interface TransactionSources {
  readonly openTransaction?: OpenTransaction;
  /** Each `TransactionHost` of `@nestjs-cls/transactional`, whatever its adapter. */
  readonly transactionHosts?: readonly object[];
}

/** Connects runs' transactions to the app's TypeORM and transaction libraries. The first run patches them. */
export class Integration {
  private readonly hosts: readonly TransactionHost[];
  private library?: TypeOrmTransactional;
  private checking?: Promise<void>;
  private restore?: Restore;
  private uncommitted = 0;

  constructor(
    private readonly dataSource: DataSource,
    private readonly driver: Driver,
    private readonly sources: TransactionSources,
  ) {
    this.hosts = hostsOn(dataSource, sources.transactionHosts ?? []);
  }

  /** Rejects unless TypeORM and the libraries support transactional runs. */
  check(): Promise<void> {
    return (this.checking ??= (async () => {
      checkInternals(this.dataSource, this.driver);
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
    const { dataSource, library } = this;
    // On a single connection, the libraries too can only nest transactions, and set no isolation level.
    const onlyNests = this.driver.hasOneConnection;
    this.restore ??= restoreAll([
      routeIntoRuns(dataSource),
      ...(library?.patch() ?? []),
      ...(onlyNests ? [] : [watchOpenings(dataSource), ...this.hosts.map(honourPropagation)]),
    ]);
    this.uncommitted++;
    const { openTransaction } = this.sources;
    const level = onlyNests ? undefined : 'READ COMMITTED';
    if (openTransaction) await openTransaction(work);
    else if (library) await library.open(level, work);
    else await (level ? dataSource.transaction(level, work) : dataSource.transaction(work));
  }

  /** Calls a handler, with the run's transaction as the libraries' current transaction. */
  share(run: OpenRun, handler: () => Promise<void>): Promise<void> {
    if (!this.driver.hasOneConnection) run.propagation = this.library?.propagationOf(run.manager);
    return shareWithHosts(run, this.hosts, handler);
  }

  /** Records that a transaction from `open` has committed. */
  recordCommit(): void {
    this.uncommitted--;
  }

  /** Undoes the patches. After a failed or abandoned run they stay until `destroy`, to refuse its late calls. */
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
