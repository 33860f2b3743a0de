import type { Lane } from '../../store/store.js';
import { isRecovery, MAX_LOSSES } from '../../task/repeat.js';
import type { Run, Task } from '../../task/task.js';
import type { Claim } from './claim.js';

/** The most losses after which a further one cannot end the recovery. */
const HARMLESS_LOSSES = MAX_LOSSES - 2;

/**
 * The recoveries that this node runs. A node that dies takes all its runs along, so a loss shows that
 * a run kills nodes only if no other recovery ran beside it. A recovery that its loss would end
 * therefore runs as the only one. The others run side by side, so that a crash delays none.
 */
export class Recoveries {
  private readonly running = new Set<Claim>();
  private sole?: Claim;

  /** `onRoom` is called when rows that `narrow` has hidden may be claimed again. */
  constructor(private readonly onRoom: () => void) {}

  /** The lane without the recoveries that could not start now. */
  narrow(lane: Lane | undefined): Lane | undefined {
    const { maxLosses } = this;
    return lane && maxLosses !== undefined ? { ...lane, maxLosses } : lane;
  }

  /** Whether the run may start. One claim can bring several that must each run alone. */
  hasRoomFor(task: Task, run: Run): boolean {
    return !isRecovery(task, run) || run.losses <= (this.maxLosses ?? Infinity);
  }

  /** Counts a run that starts, if it is a recovery, and tells whether it has to stay the only one. */
  add(claim: Claim, run: Run): boolean {
    if (!isRecovery(claim.task, run)) return false;
    this.running.add(claim);
    if (run.losses > HARMLESS_LOSSES) this.sole = claim;
    return this.sole === claim;
  }

  delete(claim: Claim): void {
    if (!this.running.delete(claim) || this.running.size > 0) return;
    this.sole = undefined;
    this.onRoom();
  }

  private get maxLosses(): number | undefined {
    if (this.sole) return 0;
    return this.running.size > 0 ? HARMLESS_LOSSES : undefined;
  }
}
