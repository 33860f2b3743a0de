import { isOneOff, publicName, type Task } from '../task/task.js';
import type { TaskFunction } from './work.js';
import type { AddedJobs } from './added-jobs.js';

/** A function that this process has scheduled as a task's work. */
export interface HeldFunction {
  readonly name: string;
  /** Its entry among the `holders` of the task's row. */
  readonly holder: string;
  readonly run: TaskFunction;
  /** True until the call that scheduled it has ended, and that call's transaction too. */
  isPending: () => boolean;
}

/**
 * The functions that this process holds. A name can have several, since a transaction that replaces
 * one may still roll back. The row says which of them counts.
 */
export class HeldFunctions {
  private readonly byName = new Map<string, HeldFunction[]>();
  private count = 0;

  /** The functions of `added` jobs are kept apart: they stay until the app deletes the job. */
  constructor(
    private readonly node: string,
    private readonly added: AddedJobs,
  ) {}

  get isEmpty(): boolean {
    return this.byName.size === 0 && this.added.byName.size === 0;
  }

  /** Whether waiting for these functions keeps the process alive. */
  get keepsProcessAlive(): boolean {
    return this.byName.size > 0 || this.added.keepsProcessAlive;
  }

  /** Keeps a function until a row shows that it is not needed. */
  add(name: string, run: TaskFunction): HeldFunction {
    const held = { name, holder: `${this.node}:${++this.count}`, run, isPending: () => true };
    this.byName.set(name, [...(this.byName.get(name) ?? []), held]);
    return held;
  }

  /** The function of a row. A child may have outlived the function that it was created with, and then runs the newest. */
  find(task: Task): HeldFunction | undefined {
    if (task.kind !== 'function') return undefined;
    const job = this.added.of(task)?.registration;
    if (job) return { name: job.name, holder: '', run: job.run, isPending: () => true };
    const held = this.byName.get(publicName(task));
    return held?.find(({ holder }) => task.holders.includes(holder)) ?? held?.at(-1);
  }

  /** The functions of these names whose call has ended. A row that is read from now on shows whether they are needed. */
  committed(names: readonly string[]): HeldFunction[] {
    if (this.isEmpty) return [];
    return names.flatMap((name) => this.byName.get(name) ?? []).filter((held) => !held.isPending());
  }

  /** Returns up to `limit` names, round-robin. */
  nextNames(limit: number): string[] {
    const names: string[] = [];
    for (const name of this.byName.keys()) if (names.push(name) === limit) break;
    for (const name of names) {
      const held = this.byName.get(name) ?? [];
      this.byName.delete(name);
      this.byName.set(name, held);
    }
    return names;
  }

  /** Forgets a function unless its task's row, read after the function was committed, needs it. Returns whether it did. */
  releaseUnless(held: HeldFunction, task: Task | null | undefined): boolean {
    // A claim may be on its way to this node.
    if (task?.claim) return false;
    // A recurring task that is done may still have a child to run, or be backfilled.
    const hasRun = task?.ended === 'done' && isOneOff(task);
    if (!hasRun && task?.holders.includes(held.holder)) return false;
    const others = this.byName.get(held.name)?.filter((other) => other !== held) ?? [];
    if (others.length > 0) this.byName.set(held.name, others);
    else this.byName.delete(held.name);
    return true;
  }
}
