import { Inject, Injectable } from '@nestjs/common';
import { Engine } from '../engine.js';
import type { SchedulerEvents } from '../runtime/events.js';
import { checkHealth } from '../monitoring/health.js';
import type {
  AwaitedRun,
  NodeInfo,
  Page,
  RunDueResult,
  RunFilter,
  RunInfo,
  RunNowResult,
  SchedulerHealth,
  SchedulerOverview,
  ScheduleUpdate,
  TaskFilter,
  TaskInfo,
} from '../task/views.js';
import type { Duration } from '../time/duration.js';

/** Shows and operates any task of the cluster by its name. */
@Injectable()
export class SchedulerService {
  constructor(@Inject(Engine) private readonly engine: Engine) {}

  /** This node's events. */
  get events(): SchedulerEvents {
    return this.engine.events;
  }

  /** A page of tasks, in the order of their names. */
  listTasks(filter?: TaskFilter): Promise<Page<TaskInfo>> {
    return this.engine.inspector.listTasks(filter);
  }

  /** A task with its payload, or null. */
  getTask(name: string): Promise<TaskInfo | null> {
    return this.engine.inspector.getTask(name);
  }

  /** A page of runs: those in progress, then the newest. */
  listRuns(filter?: RunFilter): Promise<Page<RunInfo>> {
    return this.engine.inspector.listRuns(filter);
  }

  /** The live nodes. */
  listNodes(): Promise<NodeInfo[]> {
    return this.engine.inspector.listNodes();
  }

  /** Counts of nodes, tasks and recent runs. */
  overview(): Promise<SchedulerOverview> {
    return this.engine.inspector.overview();
  }

  /** How this node and the cluster's tasks are. */
  health(): Promise<SchedulerHealth> {
    return checkHealth(this.engine);
  }

  /** Pauses a task on all nodes; a run in progress finishes. False if there is no such task. */
  pauseTask(name: string): Promise<boolean> {
    return this.engine.controls.pause(name);
  }

  /** Ends a pause. A tick that was due before it runs, and its own are skipped. False if there is no such task. */
  resumeTask(name: string): Promise<boolean> {
    return this.engine.controls.resume(name);
  }

  /** Writes the task's row in the schedule table. False if there is no such task. */
  updateSchedule(name: string, update: ScheduleUpdate): Promise<boolean> {
    return this.engine.controls.updateSchedule(name, update);
  }

  /** Returns to the code's schedule, and keeps a pause. False if there is no such task. */
  resetSchedule(name: string): Promise<boolean> {
    return this.engine.controls.resetSchedule(name);
  }

  /** Asks for a run on any node, also while paused. It moves no recurring due time. */
  runNow(name: string): Promise<RunNowResult> {
    return this.engine.controls.runNow(name);
  }

  /** `runNow`, and waits for how that run ends. The timeout and the signal end the wait, not the run. */
  runAndWait(
    name: string,
    options?: { timeout?: Duration; signal?: AbortSignal },
  ): Promise<AwaitedRun> {
    return this.engine.controls.runAndWait(name, options);
  }

  /** Aborts the signal of the task's run, on whichever node. False if it is not running. */
  abortRun(name: string): Promise<boolean> {
    return this.engine.controls.abortRun(name);
  }

  /** Runs again the one-offs that failed for good, and tells how many they are. */
  retryFailed(filter?: { handler?: string }): Promise<number> {
    return this.engine.controls.retryFailed(filter);
  }

  /** Removes the one-offs that failed for good, and tells how many they were. */
  cancelFailed(filter?: { handler?: string }): Promise<number> {
    return this.engine.controls.cancelFailed(filter);
  }

  /** Runs what is due, with its dependants: for a process with `runTasks: false` that an outside scheduler starts. */
  runDue(): Promise<RunDueResult> {
    return this.engine.runDue();
  }
}
