import type { Engine } from '../engine.js';
import { LATELY_MS } from '../task/nodes/liveness.js';
import type { SchedulerHealth } from '../task/views.js';
import { tryRead } from './try-read.js';

/** Returns this node's health as of its last poll. It sends no query, so it suits a frequent probe. */
export function nodeHealth(engine: Engine): SchedulerHealth['node'] {
  const { loopAlive, databaseReachable } = engine.status();
  const { nodeId } = engine.settings;
  return { healthy: loopAlive && databaseReachable, nodeId, loopAlive, databaseReachable };
}

/** Returns the health of this node, the cluster and its tasks. Without a database, all are unhealthy. */
export async function checkHealth(engine: Engine): Promise<SchedulerHealth> {
  const { inspector } = engine;
  const tasks = await tryRead(inspector.problems());
  const rest = tasks && (await tryRead(Promise.all([inspector.losses(), inspector.listHolds()])));
  if (tasks && rest) return { node: nodeHealth(engine), tasks, cluster: rest[0], holds: rest[1] };
  return {
    node: { ...nodeHealth(engine), healthy: false, databaseReachable: false },
    tasks: { healthy: false, problems: [], truncated: false },
    cluster: { healthy: false, since: new Date(Date.now() - LATELY_MS), nodes: [], lostRuns: 0 },
    holds: [],
  };
}
