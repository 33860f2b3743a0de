import { Injectable } from '@nestjs/common';
import { runAsPartOf } from '../../runtime/current-run.js';
import { logError } from '../../runtime/reporter.js';
import { checkingTask } from '../../support/errors.js';
import { show } from '../../support/show.js';
import type { TaskRun } from '../../task/task-run.js';
import type { JobDefinition } from '../common/job-definition.js';
import { logger } from '../common/logger.js';
import { SchedulerSetup } from '../setup/scheduler-setup.js';
import { LocalJob } from './local-job.js';

interface LocalOutcome {
  readonly run: TaskRun;
  readonly failed: boolean;
  readonly error?: unknown;
}

/** The jobs that every node runs for itself: `@Timeout`, `@OnEveryNode()` and what `exclude` names. */
@Injectable()
export class LocalJobs {
  readonly jobs: LocalJob[] = [];
  /** Tells the test kit how each run ended, as local runs have no history and no events. */
  onOutcome?: (outcome: LocalOutcome) => void;
  private readonly inProgress = new Set<AbortController>();

  constructor(private readonly setup: SchedulerSetup) {}

  add(definition: JobDefinition): LocalJob {
    checkingTask(definition.name, () => refuseClusterFeatures(definition));
    const job = new LocalJob(definition, this.setup, (tick) => this.run(definition, tick));
    this.jobs.push(job);
    return job;
  }

  start(): void {
    if (this.jobs.length === 0) return;
    logger.log(`Left on every node: ${this.jobs.map((job) => show(job.name)).join(', ')}`);
    for (const job of this.jobs) job.setLive(true);
  }

  /** Aborts the runs and does not wait for them, because a `@Timeout` may never end. */
  stop(): void {
    for (const job of this.jobs) job.setLive(false);
    for (const run of this.inProgress) run.abort(new Error('The application is shutting down'));
  }

  private async run({ name, run: work }: JobDefinition, scheduledAt: Date): Promise<void> {
    const controller = new AbortController();
    const run: TaskRun = {
      name,
      scheduledAt,
      attempt: 1,
      signal: controller.signal,
      fencingToken: 0,
      checkpoint: undefined,
      saveCheckpoint: async () => checkingTask(name, () => refuse('saveCheckpoint')),
      // Operators see only the cluster's runs.
      progress: () => {},
    };
    const next = async (): Promise<void> => {
      await work(run);
    };
    const { wrapRun } = this.setup.options;
    this.inProgress.add(controller);
    try {
      await runAsPartOf(run, () => (wrapRun ? wrapRun(run, next) : next()));
      this.onOutcome?.({ run, failed: false });
    } catch (error) {
      logError(logger, `Task ${show(name)} failed`, error);
      this.onOutcome?.({ run, failed: true, error });
    } finally {
      this.inProgress.delete(controller);
    }
  }
}

function refuseClusterFeatures({ policy = {}, trigger }: JobDefinition): void {
  const [feature] = trigger ? ['a trigger'] : Object.keys(policy);
  if (feature !== undefined) refuse(feature);
}

function refuse(feature: string): never {
  throw new Error(`it stays on every node, and ${feature} applies only to jobs of the cluster`);
}
