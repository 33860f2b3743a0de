import type { RunReport } from './protocol.js';

/** Counts what the nodes say that they ran, apart from the scheduler's own history. */
export class Tally {
  readonly reports: RunReport[] = [];
  /** Each a tick that ran twice, in words. */
  readonly duplicates: string[] = [];
  private readonly firsts = new Map<string, RunReport>();

  /** A retry or a recovery is the same tick with a higher attempt, and only one may succeed. */
  add(report: RunReport): void {
    this.reports.push(report);
    const { name, tick, status, attempt, node } = report;
    // A run that a shutdown has interrupted starts again with the same attempt.
    if (status === 'skipped') this.firsts.delete(JSON.stringify([name, tick, attempt]));
    if (status !== 'running' && status !== 'succeeded') return;
    const key = JSON.stringify([name, tick, status === 'running' ? attempt : status]);
    const first = this.firsts.get(key);
    if (!first) return void this.firsts.set(key, report);
    const what = status === 'running' ? 'started' : status;
    const at = new Date(tick).toISOString();
    this.duplicates.push(`${name} for ${at} ${what} on ${first.node} and on ${node}`);
  }

  /** The reports of one task that have this status. */
  of(name: string, status: RunReport['status']): RunReport[] {
    return this.reports.filter((report) => report.name === name && report.status === status);
  }

  summary(): string {
    const starts = this.reports.filter(({ status }) => status === 'running');
    const ends = this.reports.filter(({ status }) => status !== 'running');
    return [
      `Runs started:  ${starts.length}`,
      `  by node:     ${countBy(starts, ({ node }) => node)}`,
      `  by task:     ${countBy(starts, ({ name }) => name.split(':')[0]!)}`,
      `Outcomes:      ${countBy(ends, ({ status }) => status)}`,
      `Ran twice:     ${this.duplicates.length}`,
      ...this.duplicates.map((duplicate) => `  ${duplicate}`),
    ].join('\n');
  }
}

function countBy(reports: RunReport[], keyOf: (report: RunReport) => string): string {
  const counts = new Map<string, number>();
  for (const key of reports.map(keyOf).sort()) counts.set(key, (counts.get(key) ?? 0) + 1);
  return [...counts].map(([key, count]) => `${key} ${count}`).join(', ') || 'none';
}
