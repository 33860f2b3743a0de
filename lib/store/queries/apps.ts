import { type AppRecord, type KnownApps, nameOfApp } from '../../task/nodes/app-record.js';
import { sql } from '../sql.js';
import type { Store } from '../store.js';
import { readNodeRows } from './nodes.js';

/** The row that booting nodes lock. No app has an empty name. */
const LOCK_ROW = '';

/** Makes other booting nodes wait until this transaction ends. It upserts, as the table starts empty. */
export async function lockApps(store: Store): Promise<void> {
  await upsert(store, LOCK_ROW, '{}');
}

/** Reads the apps, the most recently booted first, and the nodes that have a row. */
export async function readApps(store: Store): Promise<KnownApps> {
  const { connection, tables, namespace } = store;
  const { rows } = await connection.query(sql`
    SELECT details FROM ${tables.app}
    WHERE namespace = ${namespace} AND name <> ${LOCK_ROW} ORDER BY booted_at DESC`);
  const nodes = await readNodeRows(store);
  return {
    apps: rows.map((row) => JSON.parse(row.details as string) as AppRecord),
    nodes: new Map(
      nodes.map(({ node, state }) => [node.id, { label: node.label, isLive: state !== 'dead' }]),
    ),
  };
}

/** Inserts or replaces an app's record. */
export async function writeApp(store: Store, app: AppRecord): Promise<void> {
  await upsert(store, nameOfApp(app), JSON.stringify(app));
}

/** Removes an app's record. */
export async function deleteApp(store: Store, app: AppRecord): Promise<void> {
  await store.connection.query(sql`
    DELETE FROM ${store.tables.app}
    WHERE namespace = ${store.namespace} AND name = ${nameOfApp(app)}`);
}

function upsert(store: Store, name: string, details: string): Promise<unknown> {
  return store.connection.query(sql`
    INSERT INTO ${store.tables.app} (namespace, name, booted_at, details)
    VALUES (${store.namespace}, ${name}, ${store.now()}, ${details})
    ${store.dialect.upsert('namespace, name', ['booted_at', 'details'])}`);
}
