import type { ClusterNode } from '../../task/nodes/cluster-node.js';
import { sql } from '../sql.js';
import type { Store } from '../store.js';

type Details = Omit<ClusterNode, 'id' | 'label' | 'startedAt' | 'seenAt'>;

/** Says that a node is alive, and counts as such for `lifetimeMs`. */
export async function writeHeartbeat(
  store: Store,
  { id, label, startedAt, ...details }: Omit<ClusterNode, 'seenAt'>,
  lifetimeMs: number,
): Promise<void> {
  await store.connection.query(sql`
    INSERT INTO ${store.tables.node} (namespace, id, label, started_at, seen_at, expires_at, details)
    VALUES (${store.namespace}, ${id}, ${label}, ${startedAt}, ${store.now()},
      ${store.now()} + ${lifetimeMs}, ${JSON.stringify(details)})
    ${store.dialect.upsert('namespace, id', ['seen_at', 'expires_at', 'details'])}`);
}

/**
 * The live nodes in the order of their ids, and the ids of those whose heartbeat has expired.
 * With `isLenient`, every node that has a row counts as live.
 */
export async function readNodes(
  store: Store,
  isLenient = false,
): Promise<{ live: ClusterNode[]; dead: string[] }> {
  const { rows } = await (store.outside ?? store).connection.query(sql`
    SELECT id, label, started_at, seen_at, expires_at, details, ${store.now()} AS now
    FROM ${store.tables.node} WHERE namespace = ${store.namespace} ORDER BY id`);
  const live = rows.filter((row) => isLenient || Number(row.expires_at) > Number(row.now));
  return {
    live: live.map((row) => ({
      ...(JSON.parse(row.details as string) as Details),
      id: row.id as string,
      label: row.label as string,
      startedAt: Number(row.started_at),
      seenAt: Number(row.seen_at),
    })),
    dead: rows.filter((row) => !live.includes(row)).map((row) => row.id as string),
  };
}

/** Removes a node's row. With `ifDead`, only if it has sent no heartbeat since it was found expired. */
export async function deleteNode(store: Store, id: string, ifDead = false): Promise<void> {
  await store.connection.query(sql`
    DELETE FROM ${store.tables.node} WHERE namespace = ${store.namespace} AND id = ${id}
      ${ifDead ? sql`AND expires_at <= ${store.now()}` : sql``}`);
}
