import type { Runtime } from '../runtime/runtime.js';
import { readNodes } from '../store/queries/nodes.js';
import { readChildNames, readTasks, wouldLockGap } from '../store/queries/tasks.js';
import { readTickRecords } from '../store/reports/tick-history.js';
import type { Store } from '../store/store.js';
import { checkingTask, ConflictError } from '../support/errors.js';
import { show } from '../support/show.js';
import { checkCount, checkName } from '../support/validation.js';
import { MAX_BACKFILL_TICKS, sizeOfBackfill, ticksOfBackfill } from '../task/backfill.js';
import { dropBackfill, queueBackfill, waitingTicks } from '../task/edit/backfill.js';
import { childName } from '../task/edit/children.js';
import {
  type ParsedRange,
  parseRange,
  pastTicks,
  withoutBegunTicks,
  zoneOfRange,
} from '../task/edit/past-ticks.js';
import { withoutSucceeded } from '../task/edit/succeeded-ticks.js';
import { knowsOnlyFormat1 } from '../task/nodes/cluster-node.js';
import { type Task, unlessGone } from '../task/task.js';
import { withEndState } from '../task/timing.js';
import type { BackfillRange, Precondition } from '../task/control-views.js';
import { parsePrecondition, refuseIfChanged } from './precondition.js';

/** A backfill as the author of a cancel saw it. */
interface SeenBackfill {
  lastTick?: Date;
  remaining?: number;
}

/** Runs a task's past ticks. A result of null means that there is no such task. */
export class Backfills {
  constructor(
    private readonly parts: Pick<Runtime, 'settings' | 'database' | 'catalog' | 'editor'>,
  ) {}

  /** Returns the ticks that `queue` would add now, and the zone in which the range is read. */
  async preview(
    name: string,
    given: BackfillRange,
  ): Promise<{ timeZone: string; ticks: Date[] } | null> {
    const range = checkingTask(checkTaskName(name), () => parseRange(given));
    const store = this.parts.database.reads;
    const { tasks, now = 0 } = await readTasks(store, [name]);
    const task = listed(tasks.get(name));
    if (task === undefined) return null;
    const ticks = await this.ticksToQueue(store, task, range, now);
    return {
      timeZone: zoneOfRange(task, this.parts.settings.timeZone),
      ticks: ticks.map((tick) => new Date(tick)),
    };
  }

  /** Adds the ticks of a range to the task's backfill, and returns their number. */
  async queue(
    name: string,
    given: BackfillRange,
    precondition?: Precondition,
  ): Promise<number | null> {
    const version = checkingTask(name, () => parsePrecondition(precondition));
    const range = checkingTask(checkTaskName(name), () => parseRange(given));
    const { store } = this.parts.database.targetOf();
    if (await wouldLockGap(store, name)) return null;
    return this.parts.editor.edit(store, [name], async (edit) => {
      const task = listed(edit.tasks.get(name));
      if (task === undefined) return null;
      refuseIfChanged(task, version);
      const { now, policy } = edit.contextOf(task);
      const ticks = await this.ticksToQueue(edit.store, task, range, now);
      edit.write(task, queueBackfill(task, ticks, now, policy));
      return ticks.length;
    });
  }

  /** Drops the ticks of a backfill that are not running, and returns their number. */
  async cancel(name: string, seen: SeenBackfill = {}): Promise<number | null> {
    checkTaskName(name);
    const { store } = this.parts.database.targetOf();
    if (await wouldLockGap(store, name)) return null;
    return this.parts.editor.edit(store, [name], (edit) => {
      const task = listed(edit.tasks.get(name));
      if (task === undefined) return null;
      refuseIfGrown(task, seen);
      const { now, policy } = edit.contextOf(task);
      edit.write(task, withEndState(dropBackfill(task, policy, 'its backfill was cancelled'), now));
      return waitingTicks(task, policy);
    });
  }

  private async ticksToQueue(
    store: Store,
    task: Task,
    range: ParsedRange,
    now: number,
  ): Promise<number[]> {
    const { name, backfill } = task;
    const policy = this.parts.catalog.policyOf(task);
    const inRange = checkingTask(name, () =>
      pastTicks(task, range, now, this.parts.settings.timeZone),
    );
    const past = withoutBegunTicks(task, inRange, policy);
    const children = new Set(task.fence === 0 ? [] : await readChildNames(store, name));
    const closed = past.filter(
      (scheduledAt) => !children.has(childName(name, { cause: 'tick', scheduledAt })),
    );
    const ticks = range.skipSucceeded
      ? await this.withoutSucceeded(store, task, closed, now)
      : closed;
    const { live } = await readNodes(store);
    return checkingTask(name, () => {
      const waiting = backfill ? sizeOfBackfill(backfill) : 0;
      if (waiting + ticks.length > MAX_BACKFILL_TICKS) {
        throw new Error(
          `a backfill takes up to ${MAX_BACKFILL_TICKS} ticks; ${waiting} are queued, and the range has ${ticks.length} more`,
        );
      }
      // Any write of such a node would put the row off until its next regular tick.
      if (live.some(knowsOnlyFormat1)) {
        throw new Error(
          'a node of an older release is running; backfill once the deploy has ended',
        );
      }
      return ticks;
    });
  }

  private async withoutSucceeded(
    store: Store,
    task: Task,
    ticks: number[],
    now: number,
  ): Promise<number[]> {
    if (ticks.length === 0) return ticks;
    const { keep, retention } = this.parts.settings.history;
    const records = await readTickRecords(store, task.name, ticks[0]!, ticks.at(-1)!);
    return checkingTask(task.name, () => {
      if (keep === 'all')
        return withoutSucceeded(task, ticks, { records, keptSince: now - retention });
      throw new Error(`skipSucceeded needs history.keep 'all', and it is '${keep}'`);
    });
  }
}

/** A backfill shrinks from its front as it runs, so more ticks or another end mean that someone has queued some. */
function refuseIfGrown(
  { name, backfill }: Task,
  { lastTick, remaining = MAX_BACKFILL_TICKS }: SeenBackfill,
): void {
  const most = checkingTask(name, () => checkCount(remaining, 'remaining', MAX_BACKFILL_TICKS));
  if (backfill === null) return;
  const ticks = ticksOfBackfill(backfill);
  const endsAsSeen = lastTick === undefined || lastTick.getTime() === ticks.at(-1);
  if (endsAsSeen && ticks.length <= most) return;
  throw new ConflictError(
    `Task ${show(name)}: other ticks were queued meanwhile, so none was dropped`,
  );
}

function checkTaskName(name: string): string {
  return checkingTask(name, () => checkName(name));
}

function listed(row: Task | undefined): Task | undefined {
  return row?.parent === null ? unlessGone(row) : undefined;
}
