import { SchedulerDatabaseError } from '../../support/errors.js';
import type { ClusterNode } from '../../task/nodes/cluster-node.js';
import type { Connection } from '../connection.js';
import type { Dialect } from '../dialect.js';
import { tokensOf } from '../postgres/claim.js';
import { deleteNode, writeHeartbeat } from '../queries/nodes.js';
import { sql } from '../sql.js';
import type { Store } from '../store.js';
import { unquoted } from '../tables.js';
import { engineGrants, MissingGrantError, type TableGrant, withAdvice } from './grants.js';
import { checkMysql } from './mysql.js';
import { checkPostgres } from './postgres.js';

/** The node that is booting. */
interface Candidate {
  readonly node: ClusterNode;
  /** How long its first heartbeat makes it count as live. */
  readonly lifetimeMs: number;
  readonly warn: (message: string) => void;
}

/** Rejects, and says what to do, if a grant or a setting keeps the user from these tables. Changes no row. */
export async function checkAccess(
  connection: Connection,
  { family }: Dialect,
  grants: readonly TableGrant[],
  namespace = '',
): Promise<void> {
  try {
    if (family === 'postgres') await checkPostgres(connection, grants, namespace);
    if (family === 'mysql') await checkMysql(connection, grants);
  } catch (error) {
    throw withAdvice(error, grants);
  }
}

/**
 * Stops the boot of a node that could never store a run. A node with `runTasks: false` may need only
 * some of the grants, such as to show the dashboard, so a missing one only gets it a warning.
 */
export async function tryTables(own: Store, shared: Store, candidate: Candidate): Promise<void> {
  const { connection, dialect, tables, namespace } = own;
  const { runsTasks } = candidate.node;
  const grants = engineGrants(tables, dialect.ddl).filter(
    ({ on }) => runsTasks || on !== tables.fence,
  );
  await checkAccess(connection, dialect, grants, namespace).catch((error: unknown) => {
    if (runsTasks || !(error instanceof MissingGrantError)) throw error;
    candidate.warn(error.message);
  });
  try {
    await writeAndReadBack(own, shared, candidate);
    if (runsTasks && dialect.family === 'postgres') await tokensOf(tables).check(connection);
  } catch (error) {
    await deleteNode(shared, candidate.node.id).catch(() => {});
    throw withAdvice(error, grants);
  }
}

/** The trial write is the node's first heartbeat, so a node that dies here leaves no row that stays. */
async function writeAndReadBack(own: Store, shared: Store, candidate: Candidate): Promise<void> {
  const { seenAt: _, ...node } = candidate.node;
  await writeHeartbeat(shared, node, candidate.lifetimeMs);
  const { rows } = await own.connection.query(
    sql`SELECT 1 FROM ${own.tables.node} WHERE namespace = ${own.namespace} AND id = ${node.id}`,
  );
  if (rows.length > 0) return;
  throw new SchedulerDatabaseError(
    `The scheduler wrote a row to ${unquoted(own.tables.node)}, and its other connection does not ` +
      'see it. Check that every connection leads to the primary, also for reads through a proxy, ' +
      'and that no trigger or rule discards the row',
  );
}
