import { countClaimedByNode } from '../store/reports/running.js';
import { readNodes } from '../store/queries/nodes.js';
import type { Store } from '../store/store.js';
import { checkCount, checkName } from '../support/validation.js';
import { checking, checkingTask } from '../support/errors.js';
import type {
  NodeInfo,
  Page,
  RunFilter,
  RunInfo,
  SchedulerHealth,
  SchedulerOverview,
  TaskFilter,
  TaskInfo,
} from '../task/views.js';
import type { Settings } from '../runtime/settings.js';
import { MAX_RECENT_RUNS, parseRunFilter, parseTaskFilter } from './filters.js';
import { type Gauges, readGauges } from './gauges.js';
import { readOverview } from './overview.js';
import { findProblems } from './problems.js';
import { listRuns, recentRuns } from './run-list.js';
import { getTask, listTasks } from './task-list.js';

/** Tells how the cluster stands. It changes nothing, and any node gives the same answers. */
export class Inspector {
  constructor(
    private readonly store: Store,
    private readonly settings: Settings,
  ) {}

  /** A page of tasks, in the order of their names. */
  async listTasks(filter?: TaskFilter): Promise<Page<TaskInfo>> {
    return listTasks(this.store, parseTaskFilter(filter));
  }

  /** A task with its payload, or null. */
  async getTask(name: string): Promise<TaskInfo | null> {
    checkingTask(name, () => checkName(name));
    return getTask(this.store, name);
  }

  /** A page of runs: those in progress, then the newest. */
  async listRuns(filter?: RunFilter): Promise<Page<RunInfo>> {
    return listRuns(this.store, parseRunFilter(filter));
  }

  /** For each task of a page, the first of the runs that `listRuns` gives. */
  async recentRuns(names: string[], perTask: number): Promise<Map<string, RunInfo[]>> {
    checking('Cannot list the runs', () => checkCount(perTask, 'recentRuns', MAX_RECENT_RUNS));
    return recentRuns(this.store, names, perTask);
  }

  /** The live nodes, in the order of their `nodeId`. */
  async listNodes(): Promise<NodeInfo[]> {
    const { live } = await readNodes(this.store);
    const running = await countClaimedByNode(this.store);
    return live
      .map((node) => ({
        nodeId: node.label,
        startedAt: new Date(node.startedAt),
        seenAt: new Date(node.seenAt),
        runsTasks: node.runsTasks,
        concurrency: node.concurrency,
        pools: { ...node.pools },
        jobs: node.jobs.map(({ name }) => name).sort(),
        handlers: node.handlers.toSorted(),
        running: running.get(node.label) ?? 0,
      }))
      .sort((a, b) => a.nodeId.localeCompare(b.nodeId, 'en', { numeric: true }));
  }

  /** Counts of nodes, tasks and the last day's runs. */
  overview(): Promise<SchedulerOverview> {
    return readOverview(this.store);
  }

  /** The tasks that need attention. */
  problems(): Promise<SchedulerHealth['tasks']> {
    return findProblems(this.store, this.settings.overdueAfter);
  }

  /** The backlog, and the declared jobs' last successes. */
  gauges(): Promise<Gauges> {
    return readGauges(this.store);
  }
}
