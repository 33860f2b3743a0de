import type { EntityManager } from 'typeorm';
import type { TaskRun } from '../task/task-run.js';
import { publicName, type Run } from '../task/task.js';
import type { Claim } from './claim.js';

/** The `TaskRun` that a handler receives. */
export class HandlerRun implements TaskRun {
  // `signal` is an own property, so that a copy of the run has it. One shared getter keeps that cheap.
  private static readonly SIGNAL = {
    enumerable: true,
    get(this: HandlerRun): AbortSignal {
      return this.#claim.signal;
    },
  };

  readonly name: string;
  readonly scheduledAt: Date;
  readonly attempt: number;
  readonly fencingToken: number;
  declare readonly signal: AbortSignal;
  declare manager?: EntityManager;
  readonly #claim: Claim;

  constructor(claim: Claim, { scheduledAt, attempt }: Run) {
    this.name = publicName(claim.task);
    this.scheduledAt = new Date(scheduledAt);
    this.attempt = attempt;
    this.fencingToken = claim.task.fence;
    this.#claim = claim;
    Object.defineProperty(this, 'signal', HandlerRun.SIGNAL);
  }
}
