import type { Runtime } from '../runtime/runtime.js';
import { writeProgress } from '../store/queries/progress.js';
import { messageOf } from '../support/errors.js';
import { Routine } from '../support/routine.js';
import { show } from '../support/show.js';
import { type Progress, ProgressTracker, type StoredProgress } from '../task/progress.js';
import { publicHandler } from '../task/run-record.js';
import { publicName } from '../task/task.js';
import type { Claim } from './claim.js';

const WRITE_EVERY_MS = 1000;

/** Takes what this node's runs report with `run.progress`, and stores it all at most once a second. */
export class ProgressWriter {
  private readonly claims = new Set<Claim>();
  private readonly writing: Routine;
  private isOutdated = false;
  private nextWriteAt = 0;

  constructor(private readonly parts: Pick<Runtime, 'store' | 'clock' | 'catalog' | 'reporter'>) {
    this.writing = new Routine(() => this.write(), parts.reporter.unexpected);
    this.writing.start(Infinity);
  }

  /** Never throws: a wrong report must not fail a run whose work is right. */
  report(claim: Claim, progress: Progress): void {
    if (!claim.isRunning) return;
    try {
      const tracker = claim.progress ?? new ProgressTracker();
      if (!tracker.report(progress, this.parts.clock.latest())) return;
      claim.progress = tracker;
      this.claims.add(claim);
      this.requestWrite();
    } catch (error) {
      const name = publicName(claim.task);
      this.parts.reporter.warnOnce(
        `Task ${show(name)}: a call of run.progress is ignored: ${messageOf(error)}`,
        `progress of ${publicHandler(claim.task) ?? name}`,
      );
    }
  }

  /** Forgets a run. That needs no write, because readers ignore the progress of a run that has ended. */
  delete(claim: Claim): void {
    this.claims.delete(claim);
  }

  stop(): void {
    void this.writing.stop();
  }

  private requestWrite(): void {
    if (this.isOutdated) return;
    this.isOutdated = true;
    this.writing.within(this.nextWriteAt - performance.now());
  }

  private async write(): Promise<void> {
    this.isOutdated = false;
    if (this.claims.size === 0) return;
    this.nextWriteAt = performance.now() + WRITE_EVERY_MS;
    const runs = Array.from(this.claims, ({ task, plan, progress }): StoredProgress => {
      const scheduledAt = task.parent === null ? undefined : plan.run?.scheduledAt;
      return { name: publicName(task), fence: task.fence, scheduledAt, ...progress!.read() };
    });
    let isStored = false;
    try {
      isStored = await writeProgress(this.parts.store, this.parts.catalog.node, runs);
    } finally {
      if (!isStored) this.requestWrite();
    }
  }
}
