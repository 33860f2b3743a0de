import { sql, storableJson } from '../sql.js';
import { type LeaseKey, newToken, type Store } from '../store.js';

/**
 * Writes a row's checkpoints in one statement, and returns false if the claim no longer holds the row.
 * The new revision makes a reaper that has read the older checkpoints read the row again.
 */
export async function writeCheckpoints(
  { connection, tables, namespace }: Store,
  { name, claim }: LeaseKey,
  json: string,
): Promise<boolean> {
  const { affected } = await connection.query(sql`
    UPDATE ${tables.task}
    SET checkpoints = ${storableJson(json)}, revision = ${newToken()}
    WHERE namespace = ${namespace} AND name = ${name} AND claim = ${claim}`);
  return affected > 0;
}
