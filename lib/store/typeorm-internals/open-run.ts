import { AsyncLocalStorage } from 'node:async_hooks';
import type { DataSource, EntityManager, QueryRunner } from 'typeorm';
import { familyOf } from '../drivers/dialect-of.js';
import { depthOf } from './handles.js';
import { RunLink } from './guarded-connection.js';
import { Savepoints } from './savepoints.js';

/** How a transaction library that knows of the run's transaction lets code leave it. */
export interface Exits {
  /** Whether the calling code has suspended the transaction. */
  isSuspended(): boolean;
  /** Whether a callback of `transaction` asks for one of its own, and not for a savepoint. */
  isIndependent(callback: unknown): boolean;
}

const runs = new AsyncLocalStorage<OpenRun | undefined>();
const runners = new WeakMap<QueryRunner, OpenRun>();

/** Calls `work` outside the transaction of the run that the calling code is part of. */
export function outsideRun<T>(work: () => T): T {
  return runs.run(undefined, work);
}

/** Whether the calling code is below the handler of a transactional run. */
export function isBelowHandler(): boolean {
  return runs.getStore() !== undefined;
}

/** The transaction of one run, as the code below its handler meets it, during the run and after it. */
export class OpenRun {
  readonly link: RunLink;
  readonly savepoints: Savepoints;
  exits?: Exits;
  /** The next `transaction` call only gets the run's manager: a library is being told of it. */
  isLending = false;
  /** The transaction has committed or rolled back. */
  hasEnded = false;
  /** Resolves when the handler has returned, which after a `giveUp` is later than `perform`. */
  returned?: Promise<void>;
  private readonly runner: QueryRunner;
  private readonly depth: number;
  private readonly ended: Promise<{ error: unknown } | undefined>;
  private announceEnd!: (failure?: { error: unknown }) => void;
  private isTakingCalls = true;
  private calls = 0;
  private onIdle?: () => void;

  constructor(
    private readonly dataSource: DataSource,
    readonly manager: EntityManager,
  ) {
    this.runner = manager.queryRunner as QueryRunner;
    this.depth = depthOf(this.runner);
    this.savepoints = new Savepoints(this.runner, () => this.link);
    this.link = new RunLink(this.runner, familyOf(dataSource), (statement) =>
      this.savepoints.statement(statement),
    );
    this.ended = new Promise((resolve) => (this.announceEnd = resolve));
    runners.set(this.runner, this);
  }

  /** The run that a runner belongs to. */
  static on(runner: QueryRunner): OpenRun | undefined {
    return runners.get(runner);
  }

  /** The run that decides where a call goes, which names that runner or none. */
  static of(dataSource: DataSource, runner?: QueryRunner): OpenRun | undefined {
    const ambient = runs.getStore();
    if (runner) {
      const run = runners.get(runner);
      return run === ambient || run?.isTakingCalls ? run : undefined;
    }
    if (ambient?.dataSource !== dataSource) return undefined;
    return ambient.isTakingCalls && ambient.exits?.isSuspended() ? undefined : ambient;
  }

  /** Whether calls still go into the transaction. */
  get isOpen(): boolean {
    return this.isTakingCalls;
  }

  /** Calls the handler, and rejects unless a commit would now commit all that it wrote. */
  async perform(handler: (giveUp: () => void) => Promise<void>): Promise<void> {
    await new Promise((resolve, reject) => {
      const giveUp = (): void => {
        if (!this.isTakingCalls) return;
        const error = new Error("the run's transaction was ended before its handler returned");
        this.link.fail(error);
        this.link.sever();
        reject(error);
      };
      this.returned = runs
        .run(this, handler, giveUp)
        .finally(() => this.finishCalls())
        .then(resolve, reject);
    }).finally(() => (this.isTakingCalls = false));
    await this.link.checkWhole();
    if (this.savepoints.open === 0 && depthOf(this.runner) <= this.depth) return;
    throw new Error('the handler returned while a transaction of its own was open; await each one');
  }

  /** Makes a call in the transaction, on its runner, or if that has committed, outside on none. */
  async join<T>(call: (runner?: QueryRunner) => Promise<T>): Promise<T> {
    if (!this.isTakingCalls) return this.afterEnd(call);
    this.calls++;
    try {
      return await call(this.runner);
    } finally {
      if (--this.calls === 0) this.onIdle?.();
    }
  }

  /**
   * Makes a call that outlives the run, once its outcome is known. What is left of a failed run is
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

  /** Takes note that the transaction has committed, or else why not. */
  end(failure?: { error: unknown }): void {
    this.isTakingCalls = false;
    this.hasEnded = true;
    // SQLite's runners are never released, so a lazy relation would go on using this one.
    if (familyOf(this.dataSource) === 'sqlite') Object.assign(this.runner, { isReleased: true });
    this.announceEnd(failure);
  }

  /** Lets the calls that the handler did not await come to their end, so that none is cut in two. */
  private finishCalls(): Promise<void> {
    return new Promise((resolve) => {
      this.onIdle = (): void => {
        this.isTakingCalls = false;
        resolve();
      };
      // An open savepoint fails the run, and calls may be waiting for it.
      if (this.calls === 0 || this.savepoints.open > 0) this.onIdle();
    });
  }
}
