import type { ClusterNode } from '../nodes/cluster-node.js';
import type { Policy } from '../policy.js';
import type { Schedule } from '../schedule/schedule.js';

/** A job as this node currently declares it. */
export interface Declaration {
  readonly name: string;
  /** Undefined until the job's trigger has returned a schedule. */
  readonly schedule: Schedule | undefined;
  readonly policy: Policy;
  readonly homeZone: string;
  /** False while the job is stopped on this node. */
  readonly offered: boolean;
  /** The schedule comes from `setTime`, or from a later call of the trigger. */
  readonly isSetAtRunTime: boolean;
  /** The schedule was just set at run time, so it replaces whatever other nodes declare. */
  readonly overridesOtherNodes: boolean;
  /** Set if the app has just stopped the job or turned it off: since when it had been on here. */
  readonly ranSince?: number;
  /** Set if the app has just started the job: since when it had been stopped here. */
  readonly stoppedSince?: number;
}

/** The live nodes. */
export interface Nodes {
  readonly self: ClusterNode;
  readonly others: readonly ClusterNode[];
  /** Set if this node ran tasks and is now shutting down: when the shutdown began. */
  readonly leftAt?: number;
}
