import type { EntityManager } from 'typeorm';
import type { Progress } from '../task/progress.js';
import { savedValueOf } from '../task/run/checkpoints.js';
import type { TaskRun } from '../task/task-run.js';
import { publicName, type Run } from '../task/task.js';
import type { Claim } from './claim.js';

/** What is behind a run's signal and methods. */
export interface RunControls {
  readonly claim: Claim;
  saveCheckpoint(given: unknown): Promise<void>;
  progress(progress: Progress): void;
}

/** The `TaskRun` that a handler receives. */
export class HandlerRun implements TaskRun {
  // These are own properties, so that a copy of the run has them, and the methods are bound, so that they
  // can be destructured. Shared getters keep that cheap for a handler that uses none.
  private static readonly SIGNAL = HandlerRun.getter(({ claim }) => claim.signal);
  private static readonly SAVE = HandlerRun.getter((it) => it.saveCheckpoint.bind(it));
  private static readonly PROGRESS = HandlerRun.getter((it) => it.progress.bind(it));

  readonly name: string;
  readonly scheduledAt: Date;
  readonly attempt: number;
  readonly fencingToken: number;
  checkpoint: unknown;
  declare readonly signal: AbortSignal;
  declare readonly saveCheckpoint: TaskRun['saveCheckpoint'];
  declare readonly progress: TaskRun['progress'];
  declare manager?: EntityManager;
  readonly #controls: RunControls;

  constructor(controls: RunControls, run: Run) {
    const { task } = controls.claim;
    this.name = publicName(task);
    this.scheduledAt = new Date(run.scheduledAt);
    this.attempt = run.attempt;
    this.fencingToken = task.fence;
    this.checkpoint = savedValueOf(task, run);
    this.#controls = controls;
    Object.defineProperty(this, 'signal', HandlerRun.SIGNAL);
    Object.defineProperty(this, 'saveCheckpoint', HandlerRun.SAVE);
    Object.defineProperty(this, 'progress', HandlerRun.PROGRESS);
  }

  private static getter(read: (controls: RunControls) => unknown): PropertyDescriptor {
    return {
      enumerable: true,
      get(this: HandlerRun): unknown {
        return read(this.#controls);
      },
    };
  }
}
