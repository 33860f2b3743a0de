import { withDeadline } from '../../support/deadline.js';
import { messageOf } from '../../support/errors.js';
import type { Connection } from '../connection.js';
import type { Ddl } from '../ddl.js';
import { mentions, type TableGrant } from '../trial/grants.js';

/** On MySQL a drop takes one table at a time, so it can take another just after the tables were made. */
const ATTEMPTS = 10;
/** The longest that a drop and the statements wait for each other. Either may be waiting for the caller. */
const PATIENCE_MS = 5000;

/**
 * Brings the tables back after they were dropped under a running node, as `synchronize(true)` does in
 * tests. A statement or transaction that finds a table missing has had no effect, so it is sent again.
 */
export class TableKeeper {
  /** Stores again what the tables held for this node. It must not use a connection of `keepFilled`. */
  refill: () => Promise<void> = async () => {};
  /** Counts the preparations, so that statements which failed together cause only one. */
  private generation = 0;
  private isMissing = false;
  /** Why the last preparation failed, if it did. */
  private failure?: { readonly error: unknown };
  private preparing?: Promise<void>;
  private refilling?: Promise<void>;
  private inFlight = 0;
  private onIdle?: () => void;

  constructor(
    private readonly ddl: Ddl,
    /** The tables that `prepare` creates. */
    private readonly tables: readonly TableGrant[],
    /** Creates the missing tables, or rejects with what to run. */
    private readonly prepare: () => Promise<void>,
  ) {}

  /** Wraps a connection that is no transaction, so that its statements find the tables. */
  keep(connection: Connection): Connection {
    return this.wrap(connection, false);
  }

  /** Like `keep`, for users' calls, which also wait until the node's jobs are stored again. */
  keepFilled(connection: Connection): Connection {
    return this.wrap(connection, true);
  }

  /**
   * Runs a drop while the node sends nothing, since each locks several tables, in its own order. The
   * tables are back when this resolves, because a call in the app's transaction cannot create them.
   */
  async aroundDrop(drop: () => Promise<void>): Promise<void> {
    await this.refilling;
    while (this.preparing) await this.preparing;
    const dropped = this.untilIdle().then(drop);
    await this.startPreparing(dropped);
    await dropped;
    await this.refilling;
  }

  private wrap(connection: Connection, awaitsRows: boolean): Connection {
    return {
      query: (statement) => this.send(() => connection.query(statement), awaitsRows),
      transaction: (work) => this.send(() => connection.transaction(work), awaitsRows),
    };
  }

  private async send<T>(call: () => Promise<T>, awaitsRows: boolean): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      if (this.preparing && attempt === 1)
        await withDeadline(this.preparing, PATIENCE_MS, () => {});
      else if (this.preparing || this.isMissing) await (this.preparing ?? this.startPreparing());
      if (awaitsRows && this.refilling) await this.refilling;
      // Even if a table cannot be made, a statement that does not need it is sent.
      const { generation, failure } = this;
      this.inFlight++;
      try {
        return await call();
      } catch (error) {
        if (attempt === ATTEMPTS || !this.lacksOwnTable(error)) throw error;
        if (failure) throw failure.error;
        if (generation === this.generation) this.isMissing = true;
      } finally {
        if (--this.inFlight === 0) this.onIdle?.();
      }
    }
  }

  /** An app's trigger may miss a table too. Each try would then start a refill, whose writes fail alike. */
  private lacksOwnTable(error: unknown): boolean {
    const isNamed = ({ on }: TableGrant): boolean => mentions(messageOf(error), on);
    return this.ddl.isMissingTable(error) && this.tables.some(isNamed);
  }

  /** It begins once the statements in flight have ended, which would meet half-made tables. Never rejects. */
  private startPreparing(after: Promise<void> = this.untilIdle()): Promise<void> {
    const work = async (): Promise<void> => {
      await after.catch(() => {});
      this.failure = await this.prepareBesideDrop().then(
        () => undefined,
        (error: unknown) => ({ error }),
      );
      this.preparing = undefined;
      this.isMissing = this.failure !== undefined;
      this.generation++;
      if (!this.isMissing) this.startRefill();
    };
    return (this.preparing = work());
  }

  private async prepareBesideDrop(): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.prepare();
      } catch (error) {
        if (attempt === ATTEMPTS || !this.ddl.isMissingTable(error)) throw error;
      }
    }
  }

  /** A refill that fails is no failure of a call: the node's routines store the same rows later. */
  private startRefill(): void {
    const refilling = this.refill()
      .catch(() => {})
      .finally(() => {
        if (this.refilling === refilling) this.refilling = undefined;
      });
    this.refilling = refilling;
  }

  private async untilIdle(): Promise<void> {
    if (this.inFlight === 0) return;
    await withDeadline(new Promise<void>((done) => (this.onIdle = done)), PATIENCE_MS, () => {});
  }
}
