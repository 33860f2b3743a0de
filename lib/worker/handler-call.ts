import type { Completion } from '../runtime/publisher.js';
import type { Progress } from '../task/progress.js';
import type { Run } from '../task/task.js';
import { type CheckpointParts, CheckpointSaver } from './checkpoint-saver.js';
import type { Claim } from './claim.js';
import { HandlerRun, type RunControls } from './handler-run.js';
import type { ProgressWriter } from './progress-writer.js';

/** What the methods of a run need from its node. */
export interface CallParts extends CheckpointParts {
  readonly progress: ProgressWriter;
}

/** One call of a handler, and how far it has come. What a failure means depends on that. */
export class HandlerCall implements RunControls {
  readonly run: HandlerRun;
  /** `opening` the transaction, validating the `payload`; `declined`: the claim was no longer safe. */
  stage: 'wrappers' | 'opening' | 'payload' | 'declined' | 'handler' = 'wrappers';
  /** Ends the transaction of a transactional run or of a chunk at once, without waiting for the handler. */
  rollBack?: () => void;
  /** The connection broke under the run's transaction, or under a checkpoint. */
  hasLostConnection?: boolean;
  /** What the run's own transaction wrote. Unless `isCommitted`, its commit was not confirmed. */
  completion?: Completion;
  isCommitted?: boolean;
  /** Made by the first `saveCheckpoint`. */
  checkpoints?: CheckpointSaver;

  constructor(
    private readonly parts: CallParts,
    readonly claim: Claim,
    attempt: Run,
  ) {
    this.run = new HandlerRun(this, attempt);
  }

  saveCheckpoint(given: unknown): Promise<void> {
    return (this.checkpoints ??= new CheckpointSaver(this.parts, this)).save(given);
  }

  progress(progress: Progress): void {
    this.parts.progress.report(this.claim, progress);
  }
}
