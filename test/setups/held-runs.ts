import type { DataSourceOptions } from 'typeorm';
import { currentRun } from '../../lib/runtime/current-run.js';
import { dueNow, startNode } from '../engine/node.js';
import { onCleanup } from '../support/cleanup.js';
import { waitFor } from '../support/wait.js';

/** A node with `count` transactional runs in progress, whose handlers return once `finish` is called. */
export async function startHeldRuns(database: DataSourceOptions, count: number) {
  const begun: string[] = [];
  let finish!: () => void;
  const finished = new Promise<void>((resolve) => (finish = resolve));
  const run = () => {
    begun.push(currentRun()!.name);
    return finished;
  };
  const handlers = [{ name: 'work', run, policy: { transactional: true } }];
  const node = await startNode(database, { handlers });
  onCleanup(finish);
  for (let n = 0; n < count; n++) await node.tasks.schedule(dueNow(`held-${n}`));
  await waitFor(() => begun.length === count);
  return { node, begun, finish };
}
