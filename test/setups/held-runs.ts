import type { DataSourceOptions } from 'typeorm';
import { dueNow, startNode } from '../engine/node.js';
import { onCleanup } from '../support/cleanup.js';
import { deferred, waitFor } from '../support/wait.js';

/** A node with `count` transactional runs in progress, whose handlers return once `finish` is called. */
export async function startHeldRuns(database: DataSourceOptions, count: number) {
  const begun: string[] = [];
  const { promise: finished, resolve: finish } = deferred();
  const run = (_, { name }) => {
    begun.push(name);
    return finished;
  };
  const handlers = [{ name: 'work', run, policy: { transactional: true } }];
  const node = await startNode(database, { handlers });
  onCleanup(() => finish());
  for (let n = 0; n < count; n++) await node.tasks.schedule(dueNow(`held-${n}`));
  await waitFor(() => begun.length === count);
  return { node, begun, finish };
}
