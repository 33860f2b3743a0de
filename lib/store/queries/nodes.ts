import type { ClusterNode } from '../../task/nodes/cluster-node.js';
import { stateOfNode } from '../../task/nodes/liveness.js';
import type { NodeState } from '../../task/views.js';
import { queryColumn } from '../connection.js';
import { sql } from '../sql.js';
import type { Store } from '../store.js';

type Details = Omit<ClusterNode, 'id' | 'label' | 'startedAt' | 'seenAt'>;

/** The expiry of a retired row: the cluster has forgotten its dead node, and only operators still see it. */
const RETIRED = 0;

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

/** Reads the nodes in the order of their ids. With `seenWithinMs`, the dead ones are those seen that lately, retired or not. */
export async function readNodeRows(
  store: Store,
  seenWithinMs?: number,
): Promise<{ node: ClusterNode; state: NodeState }[]> {
  const isWanted =
    seenWithinMs === undefined
      ? sql`expires_at > ${RETIRED}`
      : sql`(expires_at > ${store.now()} OR seen_at > ${store.now()} - ${seenWithinMs})`;
  const { rows } = await (store.outside ?? store).connection.query(sql`
    SELECT id, label, started_at, seen_at, expires_at, details, ${store.now()} AS now
    FROM ${store.tables.node} WHERE namespace = ${store.namespace} AND ${isWanted} ORDER BY id`);
  return rows.map((row) => ({
    node: {
      ...(JSON.parse(row.details as string) as Details),
      id: row.id as string,
      label: row.label as string,
      startedAt: Number(row.started_at),
      seenAt: Number(row.seen_at),
    },
    state: stateOfNode(Number(row.seen_at), Number(row.expires_at), Number(row.now)),
  }));
}

/**
 * Reads the live nodes in the order of their ids, and the ids of the nodes whose heartbeat has expired.
 * With `ignoresExpiry`, every node that is not retired counts as live.
 */
export async function readNodes(
  store: Store,
  ignoresExpiry = false,
): Promise<{ live: ClusterNode[]; dead: string[] }> {
  const rows = await readNodeRows(store);
  const isLive = ({ state }: { state: NodeState }): boolean => ignoresExpiry || state !== 'dead';
  return {
    live: rows.filter(isLive).map(({ node }) => node),
    dead: rows.filter((row) => !isLive(row)).map(({ node }) => node.id),
  };
}

/** Removes a node's row. */
export async function deleteNode(store: Store, id: string): Promise<void> {
  await store.connection.query(sql`
    DELETE FROM ${store.tables.node} WHERE namespace = ${store.namespace} AND id = ${id}`);
}

/** Retires a dead node's row, unless the node has sent a heartbeat since it was found expired. */
export async function retireNode(store: Store, id: string): Promise<void> {
  await store.connection.query(sql`
    UPDATE ${store.tables.node} SET expires_at = ${RETIRED}
    WHERE namespace = ${store.namespace} AND id = ${id} AND expires_at <= ${store.now()}`);
}

/** Removes the retired rows of the nodes that were last seen before a time. */
export async function pruneNodes(store: Store, before: number): Promise<void> {
  const { connection, tables, namespace } = store;
  const isOld = sql`namespace = ${namespace} AND expires_at <= ${RETIRED} AND seen_at < ${before}`;
  // On MySQL, a DELETE without the whole key would lock the rows of the live nodes too.
  const select = sql`SELECT id FROM ${tables.node} WHERE ${isOld}`;
  for (const id of await queryColumn(connection, select, 'id')) {
    await connection.query(sql`DELETE FROM ${tables.node} WHERE ${isOld} AND id = ${id}`);
  }
}
