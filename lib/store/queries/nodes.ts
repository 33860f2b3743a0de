import type { ClusterNode } from '../../task/nodes/cluster-node.js';
import { NOTHING, sql } from '../sql.js';
import type { Store } from '../store.js';

type Details = Omit<ClusterNode, 'id' | 'label' | 'startedAt' | 'seenAt'>;

/** Records a heartbeat, after which the node counts as live for `lifetimeMs`. */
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

/** Reads every node that has a row, in the order of their ids. */
export async function readNodeRows(
  store: Store,
): Promise<{ node: ClusterNode; isLive: boolean }[]> {
  const { rows } = await (store.outside ?? store).connection.query(sql`
    SELECT id, label, started_at, seen_at, expires_at, details, ${store.now()} AS now
    FROM ${store.tables.node} WHERE namespace = ${store.namespace} ORDER BY id`);
  return rows.map((row) => ({
    node: {
      ...(JSON.parse(row.details as string) as Details),
      id: row.id as string,
      label: row.label as string,
      startedAt: Number(row.started_at),
      seenAt: Number(row.seen_at),
    },
    isLive: Number(row.expires_at) > Number(row.now),
  }));
}

/**
 * Reads the live nodes in the order of their ids, and the ids of the nodes whose heartbeat has expired.
 * With `ignoresExpiry`, every node that has a row counts as live.
 */
export async function readNodes(
  store: Store,
  ignoresExpiry = false,
): Promise<{ live: ClusterNode[]; dead: string[] }> {
  const rows = await readNodeRows(store);
  return {
    live: rows.filter(({ isLive }) => isLive || ignoresExpiry).map(({ node }) => node),
    dead: rows.filter(({ isLive }) => !isLive && !ignoresExpiry).map(({ node }) => node.id),
  };
}

/** Removes a node's row. With `ifDead`, only if it has sent no heartbeat since it was found expired. */
export async function deleteNode(store: Store, id: string, ifDead = false): Promise<void> {
  await store.connection.query(sql`
    DELETE FROM ${store.tables.node} WHERE namespace = ${store.namespace} AND id = ${id}
      ${ifDead ? sql`AND expires_at <= ${store.now()}` : NOTHING}`);
}
