import { memoizeByObject } from '../../support/memoize.js';
import { hasSqlState } from '../connection.js';
import type { PrivateSessions } from '../shared/private-pool.js';
import type { Session } from '../shared/session.js';
import { raw, sql, type Sql } from '../sql.js';
import { newToken } from '../store.js';

/** The comment that names a driver's connection. */
const tagOf = memoizeByObject<object, string>(() => `/* scheduler ${newToken()} */`);

/**
 * Ends the backend of a statement that has timed out. `statement_timeout` would be simpler, but
 * PgBouncer refuses it at the start of a session, and hands a later SET on to the app's sessions.
 * It also hides the backend's id, so each statement begins with a comment that names its connection.
 */
export class PostgresSessions implements PrivateSessions {
  private readonly abandoned = new Set<string>();

  /** No statement is sent while an abandoned one may be left, so waiting backends cannot pile up. */
  prepare(session: Session): Promise<void> | undefined {
    return this.abandoned.size > 0 ? this.terminate(session) : undefined;
  }

  mark(session: Session, statement: Sql): Sql {
    return sql`${raw(tagOf(session.client))}${statement}`;
  }

  abandon(session: Session): void {
    this.abandoned.add(tagOf(session.client));
  }

  private async terminate(session: Session): Promise<void> {
    const ended = [...this.abandoned];
    const patterns = ended.map((tag) => `'${tag}%'`).join(', ');
    // Only the role that logged in sees its backends. PgBouncer may be lending an idle one to the app.
    const statement = raw(`DO $$ BEGIN
      SET LOCAL ROLE NONE;
      PERFORM pg_terminate_backend(pid) FROM pg_stat_activity
      WHERE state <> 'idle' AND query LIKE ANY (ARRAY[${patterns}]);
    END $$`);
    await session.query(statement).catch((error: unknown) => {
      // A server that refuses this statement must still get all others.
      if (!hasSqlState(error, /^(0A|42)/)) throw error;
    });
    for (const tag of ended) this.abandoned.delete(tag);
  }
}
