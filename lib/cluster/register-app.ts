import { deleteApp, lockApps, readApps, writeApp } from '../store/queries/apps.js';
import { inTransaction, type Store } from '../store/store.js';
import { InvalidTaskError } from '../support/errors.js';
import { show } from '../support/show.js';
import {
  type App,
  type BootingNode,
  findConflicts,
  type NameConflict,
  nameOfApp,
  recordBoot,
} from '../task/nodes/app-record.js';

/** How many apps are remembered after their last node has gone. */
export const KEPT_UNUSED_APPS = 100;

const CONFLICTS_SHOWN = 10;

/**
 * Stores which code a booting node has for each job and handler, or throws if another app uses one
 * of the names for something else. Boots take turns under one lock, so of two apps that boot at once
 * exactly one passes, and the other stores nothing that could later block the first.
 */
export async function registerApp(outer: Store, node: BootingNode): Promise<void> {
  const conflicts = await inTransaction(outer, async (store) => {
    await lockApps(store);
    const known = await readApps(store);
    const found = findConflicts(node, known);
    if (found.length > 0) return found;
    const unused = known.apps.filter(
      ({ work }) => !work.some(({ nodes }) => nodes.some((id) => known.nodes.has(id))),
    );
    for (const app of unused.slice(KEPT_UNUSED_APPS)) await deleteApp(store, app);
    await writeApp(store, recordBoot(node, known));
    return [];
  });
  if (conflicts.length > 0) throw new InvalidTaskError(explain(node.app, conflicts));
}

function explain(app: App, conflicts: readonly NameConflict[]): string {
  const shown = conflicts.slice(0, CONFLICTS_SHOWN).map(({ work, otherApp, otherNode }) => {
    const other = `the app "${nameOfApp(otherApp)}" (node ${show(otherNode)})`;
    return `${other} has other code for the ${work.kind} ${show(work.name)}`;
  });
  if (conflicts.length > shown.length) shown.push(`and ${conflicts.length - shown.length} more`);
  return (
    `The app "${nameOfApp(app)}" shares the scheduler's tables with another app, and each would ` +
    `run the other's tasks: ${shown.join('; ')}. Give the job or handler another name, as in ` +
    "@Cron(time, { name: '…' }) or @TaskHandler('…'), or give this app a namespace of its own: " +
    "DistributedScheduleModule.forRoot({ namespace: '…' }). If the two are meant to share these " +
    "tasks, set namespace: 'default'"
  );
}
