import type { DataSource, EntityManager, Repository } from 'typeorm';
import { branchContexts, sharedStorageOf, type StorageDriver } from './branch-contexts.js';
import type { Propagation } from './open-run.js';
import { patch, type Restore } from './patch.js';

interface Library {
  initializeTransactionalContext(): unknown;
  getDataSourceByName(name: string): unknown;
  runInTransaction(work: () => Promise<void>, options: object): Promise<unknown>;
}

/** The property in which `addTransactionalDataSource` stores its name for a DataSource. */
const NAME = '@transactional/data-source';

const probes = new WeakMap<DataSource, Repository<object>>();

/** The manager of the typeorm-transactional transaction that the calling code is in, if any. */
export function ambientManager(dataSource: DataSource): EntityManager | undefined {
  if (!(NAME in dataSource)) return undefined;
  // The library's repositories follow the transaction even with `patch: false`, where the DataSource does not.
  const probe = probes.get(dataSource) ?? dataSource.createEntityManager().getRepository(Object);
  probes.set(dataSource, probe);
  return probe.manager.queryRunner ? probe.manager : undefined;
}

/**
 * The adapter for typeorm-transactional. A run's transaction is opened through the library; otherwise
 * `@Transactional()` methods would not see it, and their commit hooks would fire too early.
 */
export class TypeOrmTransactional {
  private constructor(
    private readonly dataSource: DataSource,
    private readonly library: Library,
    private readonly connectionName: string,
    private readonly callbackSource: string,
    private readonly storage?: StorageDriver,
  ) {}

  /** Returns nothing unless the DataSource was added to the library. Rejects if the library cannot be loaded. */
  static async of(dataSource: DataSource): Promise<TypeOrmTransactional | undefined> {
    const connectionName = Reflect.get(dataSource, NAME) as string | undefined;
    if (connectionName === undefined) return undefined;
    try {
      const library: Library = await import('typeorm-transactional');
      if (library.getDataSourceByName(connectionName) !== dataSource) {
        throw new Error('the copy that was found does not know the DataSource');
      }
      const source = await readCallbackSource(dataSource, library, connectionName);
      const storage = sharedStorageOf(dataSource, () => library.initializeTransactionalContext());
      return new TypeOrmTransactional(dataSource, library, connectionName, source, storage);
    } catch (cause) {
      throw new Error(
        "The scheduler cannot open a run's transaction through typeorm-transactional. " +
          'Install one copy of it beside nestjs-distributed-schedule, or set openTransaction',
        { cause },
      );
    }
  }

  /** Makes the patches that the library needs, if any. */
  patch(): Restore[] {
    return this.storage ? [branchContexts(this.storage)] : [];
  }

  /** Opens a transaction, and calls `work` in it. */
  open(
    isolationLevel: string | undefined,
    work: (manager: EntityManager) => Promise<void>,
  ): Promise<unknown> {
    const { connectionName, dataSource } = this;
    return this.library.runInTransaction(
      () => work(ambientManager(dataSource) ?? dataSource.manager),
      { connectionName, isolationLevel, propagation: 'REQUIRES_NEW' },
    );
  }

  /** Returns the library's propagation tests, if the manager's transaction is its current one. */
  propagationOf({ queryRunner }: EntityManager): Propagation | undefined {
    const isSuspended = (): boolean => ambientManager(this.dataSource)?.queryRunner !== queryRunner;
    if (isSuspended()) return undefined;
    return { isSuspended, isIndependent: (callback) => String(callback) === this.callbackSource };
  }
}

/** For REQUIRES_NEW the library calls `dataSource.transaction` as an app does, so its callback's source identifies it. */
async function readCallbackSource(
  dataSource: DataSource,
  library: Library,
  connectionName: string,
): Promise<string> {
  let source: string | undefined;
  const restore = patch(dataSource, 'transaction', () => async (callback: unknown) => {
    source = String(callback);
  });
  let opening: Promise<unknown>;
  try {
    const options = { connectionName, propagation: 'REQUIRES_NEW' };
    opening = library.runInTransaction(async () => {}, options);
  } finally {
    // The patch is undone synchronously, so that no call of the app reaches the stub.
    restore();
  }
  await opening;
  if (source === undefined) throw new Error('this version opens transactions in an unknown way');
  return source;
}
