import { Inject, Injectable } from '@nestjs/common';
import { Engine } from '../engine.js';
import type { SchedulerEvents } from '../runtime/events.js';
import { checkHealth } from '../monitoring/health.js';
import { InvalidTaskError } from '../support/errors.js';
import { show } from '../support/show.js';
import type { CalendarInfo } from '../task/calendars/views.js';
import type { HoldInfo, HoldRequest, HoldScope, LimitInfo } from '../task/limits/views.js';
import type {
  AbortOptions,
  AwaitedRun,
  BackfillRange,
  FailedFilter,
  Precondition,
  RunDueResult,
  RunNowResult,
  ScheduleUpdate,
} from '../task/control-views.js';
import type { Page } from '../task/page.js';
import type { RunFilter, RunInfo } from '../task/run-views.js';
import type {
  NodeFilter,
  NodeInfo,
  SchedulerHealth,
  SchedulerOverview,
  TaskFilter,
  TaskInfo,
} from '../task/views.js';
import type { CalendarDefinition } from '../time/calendar-definition.js';
import type { Duration } from '../time/duration.js';

/** Inspects and controls any task of the cluster by its name. */
@Injectable()
export class SchedulerService {
  constructor(@Inject(Engine) private readonly engine: Engine) {}

  /** This node's events. */
  get events(): SchedulerEvents {
    return this.engine.events;
  }

  /** Returns a page of tasks, in the order of their names. */
  listTasks(filter?: TaskFilter): Promise<Page<TaskInfo>> {
    return this.engine.inspector.listTasks(filter);
  }

  /** Returns a task with its payload, or null. */
  getTask(name: string): Promise<TaskInfo | null> {
    return this.engine.inspector.getTask(name);
  }

  /** Returns a page of runs: those in progress, then the newest. */
  listRuns(filter?: RunFilter): Promise<Page<RunInfo>> {
    return this.engine.inspector.listRuns(filter);
  }

  /** Returns the live nodes and, with `includeDead`, those that died in the last hour. */
  listNodes(filter?: NodeFilter): Promise<NodeInfo[]> {
    return this.engine.inspector.listNodes(filter);
  }

  /** Returns counts of nodes, tasks and recent runs. */
  overview(): Promise<SchedulerOverview> {
    return this.engine.inspector.overview();
  }

  /** Returns the health of this node and of the cluster's tasks. */
  health(): Promise<SchedulerHealth> {
    return checkHealth(this.engine);
  }

  /** Pauses a task on all nodes; a run in progress finishes. Returns false if there is no such task. */
  pauseTask(name: string): Promise<boolean> {
    return this.engine.controls.pause(name);
  }

  /**
   * Ends a pause. A tick that was due before the pause runs, and ticks during it are skipped. False
   * if there is no such task.
   */
  resumeTask(name: string): Promise<boolean> {
    return this.engine.controls.resume(name);
  }

  /**
   * Keeps everything, a handler's tasks or a limit's tasks from starting, on all nodes. Runs in progress
   * finish, and no tick is dropped. If the scope is held already, the later end stays. The call never joins
   * a transaction. Returns the hold in force.
   */
  hold(request?: HoldRequest): Promise<HoldInfo> {
    return this.engine.holds.hold(request);
  }

  /** Ends the hold of this scope, and no other. Returns false if the scope has none. */
  release(scope?: HoldScope, precondition?: Precondition): Promise<boolean> {
    return this.engine.holds.release(scope, precondition);
  }

  /** Returns the holds in force. */
  listHolds(): Promise<HoldInfo[]> {
    return this.engine.inspector.listHolds();
  }

  /** Returns the limits that this node or a live one knows, with their use, in the order of their names. */
  listLimits(): Promise<LimitInfo[]> {
    return this.engine.inspector.listLimits();
  }

  /** Overrides the task's schedule, through its row in the schedule table. Returns false if there is no such task. */
  updateSchedule(
    name: string,
    update: ScheduleUpdate,
    precondition?: Precondition,
  ): Promise<boolean> {
    return this.engine.controls.updateSchedule(name, update, precondition);
  }

  /** Restores the schedule that the code declares. A pause stays. Returns false if there is no such task. */
  resetSchedule(name: string, precondition?: Precondition): Promise<boolean> {
    return this.engine.controls.resetSchedule(name, precondition);
  }

  /** Requests a run on any node, even if the task is paused or held. A recurring task keeps its due time. */
  runNow(name: string): Promise<RunNowResult> {
    return this.engine.controls.runNow(name);
  }

  /** Calls `runNow` and returns how that run ended. The timeout and the signal end the wait, not the run. */
  runAndWait(
    name: string,
    options?: { timeout?: Duration; signal?: AbortSignal },
  ): Promise<AwaitedRun> {
    return this.engine.runAndWait(name, options);
  }

  /**
   * Aborts the signal of the task's runs, on whichever node, or only of the run with a `fencingToken`.
   * Returns false if no such run is in progress.
   */
  abortRun(name: string, options?: AbortOptions): Promise<boolean> {
    return this.engine.controls.abortRun(name, options);
  }

  /**
   * Runs a task's past ticks, up to 10,000: oldest first, one at a time, and each with its own retries.
   * Returns how many ticks it queued. Rejects if there is no such task.
   */
  async backfill(name: string, range: BackfillRange): Promise<number> {
    const queued = await this.engine.backfills.queue(name, range);
    if (queued !== null) return queued;
    throw new InvalidTaskError(`Task ${show(name)}: there is no such task to backfill`);
  }

  /** Drops the ticks that wait in a task's backfill, and returns their number. A run in progress finishes. */
  async cancelBackfill(name: string): Promise<number> {
    return (await this.engine.backfills.cancel(name)) ?? 0;
  }

  /** Creates a calendar, or replaces the app's side of it. The operators' rows stay on top, and waiting ticks follow. */
  setCalendar(name: string, calendar: CalendarDefinition): Promise<void> {
    return this.engine.calendars.set(name, calendar);
  }

  /** Returns a calendar as it is in force, or null. */
  getCalendar(name: string): Promise<CalendarInfo | null> {
    return this.engine.calendars.get(name);
  }

  /** Returns all calendars, in the order of their names. */
  listCalendars(): Promise<CalendarInfo[]> {
    return this.engine.calendars.list();
  }

  /** Retries the one-offs that failed permanently, and returns their number. */
  retryFailed(filter?: FailedFilter): Promise<number> {
    return this.engine.controls.retryFailed(filter);
  }

  /** Removes the one-offs that failed permanently, and returns their number. */
  cancelFailed(filter?: FailedFilter): Promise<number> {
    return this.engine.controls.cancelFailed(filter);
  }

  /**
   * Runs the due tasks and their dependants. Use it with `runTasks: false` when an external
   * scheduler starts the process.
   */
  runDue(): Promise<RunDueResult> {
    return this.engine.runDue();
  }
}
