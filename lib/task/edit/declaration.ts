import type { ClusterNode } from '../nodes/cluster-node.js';
import type { Policy } from '../policy.js';
import type { Schedule } from '../schedule/schedule.js';

/** A job as this node's code has it at present. */
export interface Declaration {
  readonly name: string;
  /** Unknown while its trigger has never answered. */
  readonly schedule: Schedule | undefined;
  readonly policy: Policy;
  readonly homeZone: string;
  /** False while it is stopped on this node. */
  readonly offered: boolean;
  /** The schedule comes from `setTime`, or from a trigger's later answer. */
  readonly isSetAtRunTime: boolean;
  /** That has just happened, so the schedule replaces whatever others declare. */
  readonly overridesOtherNodes: boolean;
  /** The app has just stopped it or turned it off, and it had been on here since this time. */
  readonly ranSince?: number;
  /** The app has just started it, and it had been stopped here since this time. */
  readonly stoppedSince?: number;
}

/** The live nodes. */
export interface Nodes {
  readonly self: ClusterNode;
  readonly others: readonly ClusterNode[];
  /** When this node began to shut down, if it has, and ran tasks until then. */
  readonly leftAt?: number;
}
