/**
 * What a node has noted of its run, for whoever reads the row while it lasts or finds it lost. Each
 * holds the run's fence, so one that was left behind says nothing about a later run.
 */
export interface RunNotes {
  /** The run is the only recovery on its node, so its loss may end the recovery. */
  readonly soleRecovery?: number;
  /** Its node is shutting down, so its loss is not held against the task. */
  readonly shuttingDown?: number;
  /** Its handler goes on past its `timeout`. */
  readonly timedOut?: number;
}

/** Facts that few tasks have, and that no statement looks at. They share one column. */
export interface TaskNotes extends RunNotes {
  /** The one-off is remembered after its run until it is cancelled. */
  readonly remembered?: true;
  /** The `scheduleKey` of a job's schedule that `setTime` or a trigger gave it, which any node may follow. */
  readonly setAtRunTime?: string;
  /** For how long some nodes had the job turned off while others ran it: as in a deploy, or as roles. */
  readonly offNodes?: 'brief' | 'lasting';
  /** Since when all live nodes have had such a job turned off. */
  readonly unservedSince?: number;
  /** When the last node left that had the job stopped. Later ticks fell into downtime. */
  readonly stoppedUntil?: number;
  /** When a guest replaced the job's schedule, until a node that stays has agreed. */
  readonly changedByGuestAt?: number;
  /** The earliest time at which an app can last have given its schedule to a job from `addCronJob`. */
  readonly scheduleSetAt?: number;
  /** The node that has deleted that job while others still had it, and none has added it since. */
  readonly deletedBy?: string;
}
