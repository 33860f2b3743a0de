import { setMaxListeners } from 'node:events';
import type { Edit } from '../runtime/editor.js';
import type { Runtime } from '../runtime/runtime.js';
import { readHolds } from '../store/queries/holds.js';
import { readNodes } from '../store/queries/nodes.js';
import {
  deleteScheduleRows,
  lockScheduleRow,
  writeScheduleRow,
} from '../store/queries/schedules.js';
import { readChildNames, readFailedNames, wouldLockGap } from '../store/queries/tasks.js';
import type { Store } from '../store/store.js';
import { checking, checkingTask } from '../support/errors.js';
import { show } from '../support/show.js';
import { checkBoolean, checkKeys, checkName } from '../support/validation.js';
import { requestRun } from '../task/edit/change.js';
import { parseScheduleRow, type ScheduleRow } from '../task/edit/override.js';
import { followRow } from '../task/edit/reconcile.js';
import { holdOn, isInForce } from '../task/hold.js';
import { holdTargetOf } from '../task/nodes/cluster-node.js';
import { isClaimed, type Task, unlessGone } from '../task/task.js';
import type {
  AbortOptions,
  AwaitedRun,
  FailedFilter,
  Precondition,
  RunNowResult,
  ScheduleUpdate,
} from '../task/control-views.js';
import { checkDuration, type Duration } from '../time/duration.js';
import { awaitRun } from './await-run.js';
import {
  parseAbortOptions,
  parseFailedFilter,
  parsePrecondition,
  refuseIfChanged,
} from './precondition.js';

/** How long `runAndWait` waits. */
export interface WaitOptions extends Precondition {
  timeout?: Duration;
  signal?: AbortSignal;
}

type Request = { result: RunNowResult; task: Task };

/** What operators do to any task, by its name. A result of false means that there is no such task. */
export class Controls {
  private readonly closing = new AbortController();

  constructor(
    private readonly parts: Pick<Runtime, 'database' | 'catalog' | 'editor' | 'reporter'>,
    /** Aborts a run at once if it is on this node. Other nodes learn of it with their next renewal. */
    private readonly abortHere: (task: Task) => void,
  ) {
    // Each `fire` that waits is a listener.
    setMaxListeners(0, this.closing.signal);
  }

  pause(name: string): Promise<boolean> {
    return this.updateSchedule(name, { enabled: false });
  }

  resume(name: string): Promise<boolean> {
    return this.updateSchedule(name, { enabled: true });
  }

  /** Returns to the code's schedule, and keeps a pause. */
  resetSchedule(name: string, precondition?: Precondition): Promise<boolean> {
    return this.updateSchedule(name, { cronExpression: null, timeZone: null }, precondition);
  }

  /** Writes the task's row in the schedule table, and applies it to the task in the same transaction. */
  async updateSchedule(
    name: string,
    update: ScheduleUpdate,
    precondition?: Precondition,
  ): Promise<boolean> {
    const version = checkingTask(name, () => parsePrecondition(precondition));
    const changed = await this.withTask(name, async (task, edit) => {
      refuseIfChanged(task, version);
      const fields = checkingTask(name, () => this.parseUpdate(task, update));
      // An edit by SQL does not take the task's lock, and the task follows it only at the next refresh.
      const present = await lockScheduleRow(edit.store, name);
      if (version) refuseIfChanged(followRow(task, present, edit.contextOf(task)), version);
      const row = {
        name,
        cronExpression: null,
        timeZone: null,
        enabled: true,
        ...present,
        ...fields,
      };
      const saysNothing = row.enabled && row.cronExpression === null && row.timeZone === null;
      await (saysNothing
        ? deleteScheduleRows(edit.store, [name])
        : writeScheduleRow(edit.store, row));
      edit.write(task, followRow(task, saysNothing ? undefined : row, edit.contextOf(task)));
      return true;
    });
    return changed ?? false;
  }

  async runNow(name: string, precondition?: Precondition): Promise<RunNowResult> {
    return (await this.request(name, 'runNow', precondition))?.result ?? 'not-found';
  }

  /**
   * Like `runNow`, and waits for the end of that run, or of the one in progress. `runHere` runs the
   * task on this node, and does not leave it to the first poller that finds it.
   */
  async runAndWait(
    name: string,
    options: WaitOptions = {},
    runHere?: () => Promise<unknown>,
  ): Promise<AwaitedRun> {
    const timeoutMs = checkingTask(name, () => {
      const { timeout } = checkKeys(options, ['timeout', 'signal', 'ifVersion'], 'the options');
      refuseWaitIf(this.parts.database.targetOf().isOpen());
      return timeout === undefined ? Infinity : checkDuration(timeout, 'timeout');
    });
    const { ifVersion } = options;
    const { result, task } = (await this.request(name, 'runNow', { ifVersion })) ?? {};
    if (task === undefined) return { status: 'not-found', errorMessage: null };
    if (result === 'queued') await runHere?.();
    return this.waitFor(task, timeoutMs, options.signal);
  }

  /** `runAndWait` for `fireOnTick`, which apps do not await. A shutdown ends the wait, but not the request. */
  async fire(name: string, runHere: () => Promise<unknown>): Promise<void> {
    const { database } = this.parts;
    checkingTask(name, () => refuseWaitIf(database.isInRun()));
    // `fireOnTick` runs the job now, so the request joins no `@Transactional()` around it.
    const { result, task } = (await this.request(name, 'fireOnTick', {}, database.shared)) ?? {};
    if (task === undefined) return;
    const { signal } = this.closing;
    try {
      if (result === 'queued') await runHere();
      if (!signal.aborted) await this.waitFor(task, Infinity, signal);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  /** Ends the waits of `fire`, as the app's DataSource is about to close. */
  close(): void {
    this.closing.abort();
  }

  /** Aborts the signal of the task's runs, or of the one that `options` name. False if no such run is in progress. */
  async abortRun(name: string, options: AbortOptions = {}): Promise<boolean> {
    checkingTask(name, () => checkName(name));
    const isMeant = checkingTask(name, () => parseAbortOptions(options));
    const { store } = this.parts.database.targetOf();
    if (await wouldLockGap(store, name)) return false;
    const names = [name, ...(await readChildNames(store, name))];
    const running = await this.parts.editor.edit(store, names, (edit) => {
      const claimed = [...edit.tasks.values()].filter(isClaimed).filter(isMeant);
      for (const task of claimed) edit.write(task, { ...task, abortRequested: true });
      return claimed;
    });
    for (const task of running) this.abortHere(task);
    return running.length > 0;
  }

  /** Runs again the one-offs that have failed for good, and returns their number. */
  retryFailed(filter?: FailedFilter): Promise<number> {
    return this.withFailed(filter, async (tasks, edit) => {
      for (const task of tasks) edit.write(task, requestRun(task, edit.now));
    });
  }

  /** Removes the one-offs that have failed for good, and returns their number. */
  cancelFailed(filter?: FailedFilter): Promise<number> {
    return this.withFailed(filter, async (tasks, edit) => {
      for (const task of tasks) edit.write(task, null);
      const names = tasks.map(({ name }) => name);
      await deleteScheduleRows(edit.store, names);
    });
  }

  private waitFor(task: Task, timeoutMs: number, signal?: AbortSignal): Promise<AwaitedRun> {
    const { database, catalog } = this.parts;
    return awaitRun(database.shared, task, catalog.policyOf(task), timeoutMs, signal);
  }

  /** An operator's request passes a hold. `fireOnTick` is the app's own code, which a hold is to stop. */
  private request(
    name: string,
    by: 'runNow' | 'fireOnTick',
    precondition?: Precondition,
    store?: Store,
  ): Promise<Request | undefined> {
    const version = checkingTask(name, () => parsePrecondition(precondition));
    const decide = async (task: Task, edit: Edit): Promise<Request> => {
      refuseIfChanged(task, version);
      if (isClaimed(task)) return { result: 'running', task };
      const passesHold = by === 'runNow' && (await isHeld(task, edit));
      const requested = requestRun(task, edit.now, passesHold);
      edit.write(task, requested);
      return { result: 'queued', task: requested };
    };
    return this.withTask(name, decide, store);
  }

  /** Returns the columns that an update sets. */
  private parseUpdate(task: Task, update: ScheduleUpdate): Partial<ScheduleRow> {
    checkKeys(update, ['cronExpression', 'timeZone', 'enabled'], 'the update');
    const { cronExpression, timeZone, enabled } = update;
    // Only what is given is checked, so that a row which is invalid already can still be paused.
    const fields = { cronExpression: cronExpression ?? null, timeZone: timeZone ?? null };
    const given = parseScheduleRow(fields, task);
    if (given.warning) this.parts.reporter.warnOnce(`Task ${show(task.name)}: ${given.warning}`);
    return {
      ...(cronExpression !== undefined && { cronExpression: given.cron }),
      ...(timeZone !== undefined && { timeZone: given.timeZone }),
      ...(enabled !== undefined && { enabled: checkBoolean(enabled, 'enabled') }),
    };
  }

  private async withTask<T>(
    name: string,
    decide: (task: Task, edit: Edit) => T | Promise<T>,
    store: Store = this.parts.database.targetOf().store,
  ): Promise<T | undefined> {
    checkingTask(name, () => checkName(name));
    if (await wouldLockGap(store, name)) return undefined;
    return this.parts.editor.edit(store, [name], async (edit) => {
      const task = unlessGone(edit.tasks.get(name));
      if (task?.parent !== null) return undefined;
      // A schedule that is done may still have a child that waits for a retry, which a pause must reach.
      const isOver = task.ended === 'done' && (await readChildNames(edit.store, name)).length === 0;
      return isOver ? undefined : decide(task, edit);
    });
  }

  private async withFailed(
    filter: FailedFilter = {},
    decide: (tasks: Task[], edit: Edit) => Promise<void>,
  ): Promise<number> {
    const { handler, until } = checking('The filter', () => parseFailedFilter(filter));
    const { store } = this.parts.database.targetOf();
    let count = 0;
    let names: string[] = [];
    while ((names = await readFailedNames(store, handler, names.at(-1) ?? '')).length > 0) {
      count += await this.parts.editor.edit(store, names, async (edit) => {
        const failed = [...edit.tasks.values()].filter(
          ({ ended, lastFinishedAt }) => ended === 'failed' && (lastFinishedAt ?? 0) <= until,
        );
        await decide(failed, edit);
        return failed.length;
      });
    }
    return count;
  }
}

/** The task's limit may be in the code of other nodes only. */
async function isHeld(task: Task, edit: Edit): Promise<boolean> {
  const { holds } = await readHolds(edit.store);
  if (!holds.some((hold) => isInForce(hold, edit.now))) return false;
  const { live } = await readNodes(edit.store);
  const target = holdTargetOf(task, edit.contextOf(task).policy.limit, live);
  return holdOn(holds, target, edit.now) !== undefined;
}

function refuseWaitIf(isInTransaction: boolean): void {
  if (!isInTransaction) return;
  throw new Error(
    'a transactional run or method cannot wait for a run that starts only once it commits',
  );
}
