import type { Reporter } from '../runtime/reporter.js';
import { readTasks } from '../store/queries/tasks.js';
import type { Store } from '../store/store.js';
import { LONGEST_LOCK_PAUSE_MS } from '../support/backoff.js';
import { Routine } from '../support/routine.js';
import { dependenciesOf, scheduleDependant } from '../task/edit/dependencies.js';
import type { Reconciler } from './reconciler.js';

/**
 * Makes `dependsOn` jobs due as soon as a run that they wait for has ended on this node. It reads
 * only those jobs and their dependencies. If the node dies first, any node's reconciler does the same.
 */
export class DependantScheduler {
  readonly routine: Routine;
  /** The rows that the last round could not change, because other transactions had locked them. */
  locked: readonly string[] = [];
  private readonly pending = new Set<string>();

  constructor(
    private readonly store: Store,
    private readonly reconciler: Reconciler,
    reporter: Reporter,
  ) {
    this.routine = new Routine(() => this.round(), reporter.unexpected);
  }

  /** Has the jobs checked that a finished run concerns. */
  afterRun(name: string): void {
    const affected = this.reconciler.affectedByRun.get(name);
    if (affected === undefined) return;
    for (const dependant of affected) this.pending.add(dependant);
    this.routine.within(0);
  }

  /** Checks all dependants now. Returns the names of the rows that it found locked. */
  async scheduleAll(): Promise<readonly string[]> {
    for (const name of [...this.reconciler.affectedByRun.values()].flat()) this.pending.add(name);
    await this.routine.run();
    return this.locked;
  }

  private async round(): Promise<void> {
    const { store, reconciler } = this;
    const names = [...new Set([...this.locked, ...this.pending])];
    this.pending.clear();
    const dependencies = names.flatMap((name) => {
      const known = reconciler.tasks.get(name);
      return known ? dependenciesOf(known) : [];
    });
    // A read without locks comes first, as most runs in a chain leave nothing to change.
    const { tasks } = await readTasks(store, [...new Set([...names, ...dependencies])]);
    const outdated = names.filter((name) => {
      const task = tasks.get(name);
      return task && scheduleDependant(task, (other) => tasks.get(other)) !== task;
    });
    this.locked = await reconciler.update(outdated);
    if (this.locked.length > 0) this.routine.retry(LONGEST_LOCK_PAUSE_MS);
  }
}
