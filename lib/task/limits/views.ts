import type { Duration } from '../../time/duration.js';
import type { Limit } from './limit.js';

/** A limit with its use and its backlog. The numbers are this node's, or else those of a live node. */
export interface LimitInfo extends Limit {
  /** The limit's name. */
  name: string;
  /** The live nodes that know it. */
  nodes: string[];
  /** Those of `nodes` that have other numbers for it. */
  disagreeing: string[];
  /** How many of its slots are in use. */
  running: number;
  /** How many runs started within the last `rate.perMs`. Null without a total rate. */
  started: number | null;
  /** How many of its tasks are due and have not started. */
  waiting: number;
  /** Counting stops here, so a `waiting` that equals it means "at least". */
  countLimit: number;
  /** When the first of the waiting tasks fell due. */
  oldestDueAt: Date | null;
  /** Whether a hold of this limit, or of everything, is in force. */
  held: boolean;
}

/** Which tasks a hold is for. With neither key, it is for everything. */
export interface HoldScope {
  /** The tasks of this `@TaskHandler`, or the declared job of this name. */
  handler?: string;
  /** The tasks under this limit. */
  limit?: string;
}

/** A hold to set. */
export interface HoldRequest extends HoldScope {
  /**
   * When it ends by itself: a `Date`, an ISO time with an offset, or a `delay` on the database's clock.
   * By default it lasts until `release`.
   */
  until?: Date | string | { delay: Duration };
  /** Why, in up to 500 characters. */
  reason?: string;
  /** Who sets it. Default: this node's `nodeId`. */
  by?: string;
}

/** A hold that is in force. */
export interface HoldInfo {
  /** Changes when the scope is held anew, or the hold gets another end, author or reason. */
  version: string;
  /** The handler or job that it is for. */
  handler: string | null;
  /** The limit that it is for. If `handler` is null too, it is for everything. */
  limit: string | null;
  /** When it was set. */
  since: Date;
  /** When it ends by itself. */
  until: Date | null;
  /** Why it was set. */
  reason: string | null;
  /** Who set it. */
  by: string;
  /** The live nodes of an older release that go on running tasks, because they do not know holds. */
  ignoredBy: string[];
}

/** Why a scheduled task does not start. A limit's `key` is set if it is the key that has no room. */
export type TaskBlock =
  { type: 'hold'; hold: HoldInfo } | { type: 'limit'; limit: string; key: string | null };
