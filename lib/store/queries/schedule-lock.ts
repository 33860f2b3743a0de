import { sql } from '../sql.js';
import type { Store } from '../store.js';

/**
 * Locks a task's row in the schedule table until the transaction ends, and waits for anyone who is
 * editing it. A missing row cannot be locked, so this adds one that overrides nothing.
 */
export async function lockScheduleRow(store: Store, name: string): Promise<void> {
  await store.connection.query(sql`
    INSERT INTO ${store.tables.schedule} (namespace, name, enabled)
    VALUES (${store.namespace}, ${name}, true)
    ${store.dialect.upsert('namespace, name', ['name'])}`);
}
