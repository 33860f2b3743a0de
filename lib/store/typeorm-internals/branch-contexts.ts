import { AsyncLocalStorage } from 'node:async_hooks';
import type { DataSource } from 'typeorm';
import { isInHandler } from './open-run.js';
import { patch, type Restore } from './patch.js';
import { managerPrototype } from './shape.js';

interface Store {
  get(key: string): unknown;
}

/** The members of typeorm-transactional's `ASYNC_LOCAL_STORAGE` driver that the scheduler uses. */
export interface StorageDriver {
  readonly context: AsyncLocalStorage<Store>;
  readonly store: Store;
  run(work: () => Promise<unknown>): Promise<unknown>;
}

/** The context values of one call, which shadow the values of its caller. */
class Branch implements Store {
  readonly active = true;
  private readonly values = new Map<string, unknown>();

  constructor(private readonly parent: Store) {}

  get(key: string): unknown {
    return this.values.has(key) ? this.values.get(key) : this.parent.get(key);
  }

  set(key: string, value: unknown): void {
    this.values.set(key, value);
  }

  // The driver's own `run` calls these, for work that outlasts the patch.
  enter(): void {}
  exit(): void {}
}

/**
 * Returns the library's storage driver, if it is `ASYNC_LOCAL_STORAGE`. The only way to get the driver
 * is `initializeTransactionalContext`, which patches TypeORM a second time, so that patch is undone.
 */
export function sharedStorageOf(
  dataSource: DataSource,
  initialize: () => unknown,
): StorageDriver | undefined {
  const repository = Object.getPrototypeOf(
    dataSource.createEntityManager().getRepository(Object),
  ) as object;
  const before = [managerPrototype(dataSource), repository].map(
    (prototype) => [prototype, Object.getOwnPropertyDescriptors(prototype)] as const,
  );
  const driver = initialize() as Partial<StorageDriver> | undefined;
  for (const [prototype, descriptors] of before) Object.defineProperties(prototype, descriptors);
  const isShared = driver?.context instanceof AsyncLocalStorage && driver.store !== undefined;
  return isShared ? (driver as StorageDriver) : undefined;
}

/**
 * Creates a separate context for each `@Transactional()` call in a handler, as the library's other
 * driver does. This driver keeps one stack for all calls in a transaction, so a write in parallel to a
 * `REQUIRES_NEW` method would land in that method's transaction, and commit without the run.
 */
export function branchContexts(driver: StorageDriver): Restore {
  return patch<StorageDriver['run']>(driver, 'run', (run) => async (work) => {
    const { context, store } = driver;
    if (!isInHandler() && !(store instanceof Branch)) return run.call(driver, work);
    return context.run(new Branch(store), work);
  });
}
