import { AsyncLocalStorage } from 'node:async_hooks';
import type { DataSource, EntityManager, QueryRunner } from 'typeorm';
import type { Driver } from '../driver.js';
import { GuardedConnection } from './guarded-connection.js';
import { depthOf } from './handles.js';
import { Savepoints } from './savepoints.js';

/** Tells when code has left the run's transaction through a library's propagation modes. */
export interface Propagation {
  /** Whether the calling code has suspended the transaction. */
  isSuspended(): boolean;
  /** Whether a callback of `transaction` asks for a separate transaction, and not for a savepoint. */
  isIndependent(callback: unknown): boolean;
}

const runs = new AsyncLocalStorage<OpenRun | undefined>();
const runners = new WeakMap<QueryRunner, OpenRun>();

/** Calls `work` outside the transaction of the run that the calling code is part of. */
export function outsideRun<T>(work: () => T): T {
  return runs.run(undefined, work);
}

/** Whether the calling code was called, directly or not, by a transactional run's handler. */
export function isInHandler(): boolean {
  return runs.getStore() !== undefined;
}

/** Whether a run that still has its transaction open may be waiting for the calling code. */
export function isInOpenHandler(): boolean {
  return runs.getStore()?.isOpen === true;
}

/** The transaction of one run. It decides where the handler's calls go, during the run and after it. */
export class OpenRun {
  readonly connection: GuardedConnection;
  readonly savepoints: Savepoints;
  propagation?: Propagation;
  /** Makes the next `transaction` call reuse the run's manager, which is how a library adopts it. */
  isSharing = false;
  /** Whether calls still go into the transaction. */
  isOpen = true;
  /** Whether the transaction has committed or rolled back. */
  hasEnded = false;
  /** Resolves when the handler has returned, which after a `giveUp` is later than `perform`. */
  returned?: Promise<void>;
  private readonly runner: QueryRunner;
  private readonly depth: number;
  private readonly ended: Promise<{ error: unknown } | undefined>;
  private resolveEnded!: (failure?: { error: unknown }) => void;
  private calls = 0;
  private onIdle?: () => void;

  constructor(
    readonly dataSource: DataSource,
    readonly manager: EntityManager,
    private readonly driver: Driver,
  ) {
    this.runner = manager.queryRunner as QueryRunner;
    this.depth = depthOf(this.runner);
    this.savepoints = new Savepoints(this.runner, () => this.connection);
    this.connection = new GuardedConnection(this.runner, driver, (statement) =>
      this.savepoints.statement(statement),
    );
    this.ended = new Promise((resolve) => (this.resolveEnded = resolve));
    runners.set(this.runner, this);
  }

  /** The run that a runner belongs to. */
  static on(runner: QueryRunner): OpenRun | undefined {
    return runners.get(runner);
  }

  /** The run that a call belongs to. `runner` is the runner that the call names, if any. */
  static of(dataSource: DataSource, runner?: QueryRunner): OpenRun | undefined {
    const ambient = runs.getStore();
    if (runner) {
      const run = runners.get(runner);
      return run === ambient || run?.isOpen ? run : undefined;
    }
    if (ambient?.dataSource !== dataSource) return undefined;
    return ambient.isOpen && ambient.propagation?.isSuspended() ? undefined : ambient;
  }

  /** Calls the handler, and rejects unless a commit would now commit all that it wrote. */
  async perform(handler: (giveUp: () => void) => Promise<void>): Promise<void> {
    await new Promise((resolve, reject) => {
      const giveUp = (): void => {
        if (!this.isOpen) return;
        const error = new Error("the run's transaction was ended before its handler returned");
        this.connection.fail(error);
        this.connection.closeSocket();
        reject(error);
      };
      this.returned = runs
        .run(this, handler, giveUp)
        .finally(() => this.finishCalls())
        .then(resolve, reject);
    }).finally(() => (this.isOpen = false));
    await this.connection.checkIntact();
    if (this.savepoints.open === 0 && depthOf(this.runner) <= this.depth) return;
    throw new Error('the handler returned while a transaction of its own was open; await each one');
  }

  /** Makes a call on the transaction's runner or, after the commit, without a runner. */
  async join<T>(call: (runner?: QueryRunner) => Promise<T>): Promise<T> {
    if (!this.isOpen) return this.afterEnd(call);
    this.calls++;
    try {
      return await call(this.runner);
    } finally {
      if (--this.calls === 0) this.onIdle?.();
    }
  }

  /**
   * Makes a call that outlives the run, once the run's outcome is known. After a failed run it is
   * refused: it may be the second half of a `Promise.all` whose first half has been rolled back.
   */
  async afterEnd<T>(call: () => Promise<T>): Promise<T> {
    const failure = await this.ended;
    if (failure === undefined) {
      this.savepoints.checkNotUndone();
      return call();
    }
    throw new Error(
      'the transactional run that this code is part of has been rolled back. ' +
        'Work that must outlive a failure needs a connection of its own, from createQueryRunner()',
      { cause: failure.error },
    );
  }

  /** Records that the transaction has committed or, with `failure`, has rolled back. */
  end(failure?: { error: unknown }): void {
    this.isOpen = false;
    this.hasEnded = true;
    this.driver.runs.afterEnd?.(this.runner);
    this.resolveEnded(failure);
  }

  /** Waits for the calls that the handler did not await, so that none is committed half done. */
  private finishCalls(): Promise<void> {
    return new Promise((resolve) => {
      this.onIdle = (): void => {
        this.isOpen = false;
        resolve();
      };
      // An open savepoint fails the run, and calls may be waiting for it.
      if (this.calls === 0 || this.savepoints.open > 0) this.onIdle();
    });
  }
}
