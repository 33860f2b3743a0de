import { readNodeRows } from '../store/queries/nodes.js';
import { readNow } from '../store/queries/tasks.js';
import { countRuns } from '../store/reports/counts.js';
import { countClaimedByNode } from '../store/reports/running.js';
import type { Store } from '../store/store.js';
import { checking } from '../support/errors.js';
import { checkBoolean, type FieldParsers, parseFields } from '../support/validation.js';
import { isMeantToStay, LATELY_MS } from '../task/nodes/liveness.js';
import type { NodeFilter, NodeInfo, SchedulerHealth } from '../task/views.js';
import { COUNT_LIMIT } from './counts.js';
import { optional } from './filter-fields.js';

const NODE_FILTER = {
  includeDead: optional(checkBoolean),
} satisfies FieldParsers<keyof NodeFilter>;

/** Returns the nodes in the order of their `nodeId`, and the newest process of a `nodeId` first. */
export async function listNodes(store: Store, filter: unknown): Promise<NodeInfo[]> {
  const { includeDead } = checking('Cannot list the nodes', () =>
    parseFields(filter ?? {}, NODE_FILTER, 'the filter'),
  );
  const rows = (await readLately(store)).filter(({ state }) => includeDead || state !== 'dead');
  const running = await countClaimedByNode(store);
  return rows.map(({ node, state }) => ({
    nodeId: node.label,
    state,
    startedAt: new Date(node.startedAt),
    seenAt: new Date(node.seenAt),
    runsTasks: node.runsTasks,
    concurrency: node.concurrency,
    pools: { ...node.pools },
    jobs: node.jobs.map(({ name }) => name).sort(),
    handlers: node.handlers.toSorted(),
    running: state === 'dead' ? 0 : (running.get(node.label) ?? 0),
  }));
}

/** Finds the nodes that are silent or died lately, and counts the runs that were lost lately. */
export async function findLosses(store: Store): Promise<SchedulerHealth['cluster']> {
  const since = (await readNow(store)) - LATELY_MS;
  const nodes = (await readLately(store)).flatMap(({ node, state }) =>
    state === 'live' ? [] : { nodeId: node.label, state, seenAt: new Date(node.seenAt) },
  );
  const { lost } = await countRuns(store, ['lost'], { since }, COUNT_LIMIT);
  return { healthy: nodes.length + lost === 0, since: new Date(since), nodes, lostRuns: lost };
}

/** Reads the nodes that live or died lately. One that may go without a shutdown is live until it is gone. */
async function readLately(store: Store) {
  const rows = await readNodeRows(store, LATELY_MS);
  return rows
    .flatMap(({ node, state }) => {
      if (isMeantToStay(node)) return { node, state };
      return state === 'dead' ? [] : { node, state: 'live' as const };
    })
    .sort(
      ({ node: a }, { node: b }) =>
        a.label.localeCompare(b.label, 'en', { numeric: true }) || b.startedAt - a.startedAt,
    );
}
