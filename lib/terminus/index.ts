export type { ProblemSummary } from './problem-summary.js';
export {
  type NodeCheckResult,
  SchedulerHealthIndicator,
  type TasksCheckResult,
} from './scheduler.health.js';
