import type { Engine } from '../engine.js';
import type { SchedulerHealth } from '../task/views.js';
import { ifAnswered } from './if-answered.js';

/** How this node is, by what its loop last saw. It sends no statement, so it suits a frequent probe. */
export function nodeHealth(engine: Engine): SchedulerHealth['node'] {
  const { loopAlive, databaseReachable } = engine.status();
  const { nodeId } = engine.settings;
  return { healthy: loopAlive && databaseReachable, nodeId, loopAlive, databaseReachable };
}

/** How this node and the cluster's tasks are. Without a database, both are unhealthy. */
export async function checkHealth(engine: Engine): Promise<SchedulerHealth> {
  const tasks = await ifAnswered(engine.inspector.problems());
  if (tasks) return { node: nodeHealth(engine), tasks };
  return {
    node: { ...nodeHealth(engine), healthy: false, databaseReachable: false },
    tasks: { healthy: false, problems: [], truncated: false },
  };
}
