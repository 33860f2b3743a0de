import type { TaskProblem } from '../task/views.js';

/** For each kind of problem that was found: how many tasks have it, and which declared jobs. */
export type ProblemSummary = Partial<
  Record<TaskProblem['problem'], { count: number; jobs: string[] }>
>;

/**
 * Reduces problems to what an unauthenticated route may show. A message may quote an error or a
 * host, and a name that was made at run time may contain a user's address.
 */
export function summarizeProblems(problems: readonly TaskProblem[]): ProblemSummary {
  const summary: ProblemSummary = {};
  for (const { problem, kind, name } of problems) {
    const entry = (summary[problem] ??= { count: 0, jobs: [] });
    entry.count++;
    if (kind === 'declared') entry.jobs.push(name);
  }
  return summary;
}
