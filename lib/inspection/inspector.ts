import type { Store } from '../store/store.js';
import { checkCount, checkName } from '../support/validation.js';
import { checking, checkingTask } from '../support/errors.js';
import type { HoldInfo, LimitInfo } from '../task/limits/views.js';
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
import type { Settings } from '../runtime/settings.js';
import { type Gauges, readGauges, readOverview } from './counts.js';
import { MAX_RECENT_RUNS, parseRunFilter } from './run-filter.js';
import { parseTaskFilter } from './task-filter.js';
import { listHolds, listLimits } from './limits.js';
import { findLosses, listNodes } from './nodes.js';
import { type PreviewRequest, previewTask, type TaskPreview } from './preview.js';
import { findProblems } from './problems.js';
import { listRuns, recentRuns } from './run-list.js';
import { getTask, listTasks } from './task-list.js';

/** The read-only queries about the cluster. Every node returns the same results. */
export class Inspector {
  constructor(
    private readonly store: Store,
    private readonly settings: Settings,
  ) {}

  /** Returns a page of tasks, ordered by name. */
  async listTasks(filter?: TaskFilter): Promise<Page<TaskInfo>> {
    return listTasks(this.store, parseTaskFilter(filter), this.settings.limits);
  }

  /** Returns a task with its payload, or null if no task has the name. */
  async getTask(name: string): Promise<TaskInfo | null> {
    checkingTask(name, () => checkName(name));
    return getTask(this.store, name, this.settings.limits);
  }

  /** Returns a task's next ticks, as they are or with another cron and zone. Null if no task has the name. */
  previewTask(name: string, request: PreviewRequest = {}): Promise<TaskPreview | null> {
    return previewTask(this.store, name, request);
  }

  /** Returns a page of runs: runs in progress first, then the newest. */
  async listRuns(filter?: RunFilter): Promise<Page<RunInfo>> {
    return listRuns(this.store, parseRunFilter(filter));
  }

  /** Returns each task's latest runs, in the order of `listRuns`. */
  async recentRuns(names: string[], perTask: number): Promise<Map<string, RunInfo[]>> {
    checking('Cannot list the runs', () => checkCount(perTask, 'recentRuns', MAX_RECENT_RUNS));
    return recentRuns(this.store, names, perTask);
  }

  /** Returns the live nodes, and with `includeDead` those that died lately, ordered by `nodeId`. */
  listNodes(filter?: NodeFilter): Promise<NodeInfo[]> {
    return listNodes(this.store, filter);
  }

  /** Returns the holds in force. */
  listHolds(): Promise<HoldInfo[]> {
    return listHolds(this.store);
  }

  /** Returns the limits that this node or a live one knows, ordered by name. */
  listLimits(): Promise<LimitInfo[]> {
    return listLimits(this.store, this.settings.limits);
  }

  /** Counts the nodes, the tasks and the runs of the last 24 hours. */
  overview(): Promise<SchedulerOverview> {
    return readOverview(this.store);
  }

  /** Returns the tasks that need attention. */
  problems(): Promise<SchedulerHealth['tasks']> {
    return findProblems(this.store, this.settings.overdueAfter);
  }

  /** Returns the nodes that are silent or died lately, and how many runs were lost lately. */
  losses(): Promise<SchedulerHealth['cluster']> {
    return findLosses(this.store);
  }

  /** Returns the backlog, the limits, the holds, and the time of each declared job's last success. */
  gauges(): Promise<Gauges> {
    return readGauges(this.store, this.settings.limits);
  }
}
