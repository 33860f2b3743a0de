import { randomInt } from 'node:crypto';
import type { Hold } from '../../task/hold.js';
import { sql, storableJson } from '../sql.js';
import { inTransaction, type Store } from '../store.js';

/** All holds of a namespace, ended ones too. */
export interface StoredHolds {
  readonly holds: readonly Hold[];
  /** The value of `holdsVersion` in `claim-filter.ts`. */
  readonly version: number;
}

/** Reads the holds, in the order of their scopes. */
export async function readHolds(outer: Store): Promise<StoredHolds> {
  const { connection, tables, namespace } = outer.outside ?? outer;
  const { rows } = await connection.query(
    sql`SELECT revision, details FROM ${tables.hold} WHERE namespace = ${namespace} ORDER BY name`,
  );
  return {
    holds: rows.flatMap((row) => (JSON.parse(row.details as string) as Hold | null) ?? []),
    version: rows.reduce((sum, row) => sum + Number(row.revision), 0),
  };
}

/** Locks a scope's hold, and stores what `change` makes of it. Returns the hold before and after. */
export function changeHold(
  outer: Store,
  { handler, limit }: Pick<Hold, 'handler' | 'limit'>,
  change: (present: Hold | undefined, now: number) => Hold | undefined,
): Promise<{ before?: Hold; after?: Hold }> {
  const name = handler !== null ? `handler:${handler}` : limit !== null ? `limit:${limit}` : 'all';
  return inTransaction(outer, async (store) => {
    const { connection, dialect, tables, namespace } = store;
    const isScope = sql`namespace = ${namespace} AND name = ${name}`;
    // The upsert takes the lock, also where the scope has no row yet.
    await connection.query(sql`
      INSERT INTO ${tables.hold} (namespace, name, revision, details)
      VALUES (${namespace}, ${name}, 0, 'null') ${dialect.upsert('namespace, name', ['name'])}`);
    const { rows } = await connection.query(
      sql`SELECT details, ${store.now()} AS now FROM ${tables.hold} WHERE ${isScope}`,
    );
    const before = (JSON.parse(rows[0]!.details as string) as Hold | null) ?? undefined;
    const after = change(before, Number(rows[0]!.now));
    if (after === undefined) {
      await connection.query(sql`DELETE FROM ${tables.hold} WHERE ${isScope}`);
    } else if (after !== before) {
      const json = JSON.stringify(after);
      const details = storableJson(json);
      // A random revision changes the sum even if someone has deleted a row meanwhile.
      await connection.query(sql`
        UPDATE ${tables.hold} SET revision = ${randomInt(1, 2 ** 31)}, details = ${details}
        WHERE ${isScope}`);
    }
    return { before, after };
  });
}
