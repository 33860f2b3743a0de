import type { Database } from '../store/database/database.js';
import type { Store } from '../store/store.js';
import type { Task } from '../task/task.js';
import type { Catalog } from './catalog/catalog.js';
import type { DatabaseClock } from './clock.js';
import type { EventLoopWatch } from './event-loop.js';
import type { Guest } from './guest.js';
import type { OutageWatch } from './outage.js';
import type { Reporter } from './reporter.js';
import type { Settings } from './settings.js';

/** What all parts of one engine share. */
export interface EngineContext {
  /** This process's identity in the cluster. The `nodeId` option is only a label. */
  readonly id: string;
  readonly settings: Settings;
  readonly database: Database;
  /** The store for background work, whose failures count as an outage. */
  readonly store: Store;
  readonly clock: DatabaseClock;
  readonly reporter: Reporter;
  readonly outage: OutageWatch;
  readonly eventLoop: EventLoopWatch;
  readonly catalog: Catalog;
  readonly guest: Guest;
  /** Whether the app is still booting. */
  readonly isBooting: () => boolean;
  /** Whether the last refresh saw a row of this name in the schedule table. True before the first. */
  readonly mayHaveScheduleRow: (name: string) => boolean;
  /** Is told of each run-time task that this node has registered under a name that was taken. */
  readonly registered: (task: Task) => void;
  /** Is told of each row that this node has written, so that it need not poll to learn of it. */
  readonly wrote: (task: Task) => void;
  /** Is told of each run whose end this node has stored. */
  readonly ran: (name: string) => void;
}
