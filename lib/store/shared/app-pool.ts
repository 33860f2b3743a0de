import type { DataSource } from 'typeorm';
import { borrowSession, type ClientSettings, type Pool, type Session } from './session.js';

/** What differs between the databases in the use of the app's pool. */
export interface AppPoolSettings extends ClientSettings {
  /** Calls `use` with the session's settings as the statements need them, and then restores the app's. */
  withUsualSettings?<T>(session: Session, use: (session: Session) => Promise<T>): Promise<T>;
}

interface PoolOptions {
  readonly poolSize?: number;
  readonly connectTimeoutMS?: number;
  readonly extra?: {
    readonly max?: number;
    readonly connectionLimit?: number;
    readonly connectionTimeoutMillis?: number;
  };
}

const DEFAULT_POOL_SIZE = 10;

/** How many connections the app may have open. No driver takes 0 or `NaN` for a limit. */
export function poolSize(app: DataSource): number {
  const { extra, poolSize } = app.options as PoolOptions;
  return Number(extra?.max ?? extra?.connectionLimit ?? poolSize) || DEFAULT_POOL_SIZE;
}

/** How long `pg` lets a call wait for a connection. MySQL's drivers have no such limit. */
export function poolWaitLimit(app: DataSource): number {
  const { extra, connectTimeoutMS } = app.options as PoolOptions;
  return Number(extra?.connectionTimeoutMillis ?? connectTimeoutMS) || Infinity;
}

/** The app's own pool, with the app's timeouts. */
export class AppPool implements Pool {
  readonly mostStale: number;

  constructor(
    private readonly app: DataSource,
    private readonly settings: AppPoolSettings,
  ) {
    this.mostStale = poolSize(app) - 1;
  }

  borrow<T>(use: (session: Session) => Promise<T>): Promise<T> {
    const { app, settings } = this;
    const adjusted = (session: Session): Promise<T> =>
      settings.withUsualSettings?.(session, use) ?? use(session);
    return borrowSession(app, settings, adjusted);
  }

  discard(session: Session): void {
    session.close();
  }
}
