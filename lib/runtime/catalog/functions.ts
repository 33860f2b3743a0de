import { publicName, type Task } from '../../task/task.js';
import type { TaskFunction } from '../work.js';
import type { AddedJobs } from './added-jobs.js';

/** A function that this process gave as a task's work. */
export interface HeldFunction {
  readonly name: string;
  /** What stands for it among the row's holders. */
  readonly holder: string;
  readonly run: TaskFunction;
  /** True until the call that gave it has ended, and its transaction too. */
  isPending: () => boolean;
}

/**
 * The functions that this process holds. A name can have several, since a transaction that replaces
 * one may still roll back. The row says which of them counts.
 */
export class HeldFunctions {
  private readonly byName = new Map<string, HeldFunction[]>();
  private count = 0;

  /** `added` stay until the app deletes them, so no row is read to find out whether they are needed. */
  constructor(
    private readonly node: string,
    private readonly added: AddedJobs,
  ) {}

  get isEmpty(): boolean {
    return this.byName.size === 0 && this.added.byName.size === 0;
  }

  /** Whether waiting for these functions is a reason for the process to stay. */
  get keepsProcessAlive(): boolean {
    return this.byName.size > 0 || this.added.keepsProcessAlive;
  }

  /** Keeps a function until a row shows that it is not needed. */
  add(name: string, run: TaskFunction): HeldFunction {
    const held = { name, holder: `${this.node}:${++this.count}`, run, isPending: () => true };
    this.byName.set(name, [...(this.byName.get(name) ?? []), held]);
    return held;
  }

  /** The function of a row. A child may have outlived the one that it was made with. */
  find(task: Task): HeldFunction | undefined {
    const job = this.added.of(task)?.registration;
    if (job) return { name: job.name, holder: '', run: job.run, isPending: () => true };
    const held = this.byName.get(publicName(task));
    return held?.find(({ holder }) => task.holders.includes(holder)) ?? held?.at(-1);
  }

  /** The functions of these names that any row read from now on must show, if they still count. */
  established(names: readonly string[]): HeldFunction[] {
    if (this.isEmpty) return [];
    return names.flatMap((name) => this.byName.get(name) ?? []).filter((held) => !held.isPending());
  }

  /** Some of the names, and the next call others. */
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

  /** Lets go of a function unless its task's row, read after it was established, still needs it. Tells whether it did. */
  releaseUnless(held: HeldFunction, task: Task | null | undefined): boolean {
    // A claim may be on its way to this node.
    if (task?.claim) return false;
    if (task && task.ended !== 'done' && task.holders.includes(held.holder)) return false;
    const others = this.byName.get(held.name)?.filter((other) => other !== held) ?? [];
    if (others.length > 0) this.byName.set(held.name, others);
    else this.byName.delete(held.name);
    return true;
  }
}
