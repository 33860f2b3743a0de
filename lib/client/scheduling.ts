import type { Edit } from '../runtime/editor.js';
import { type ExpectedSchedule, parseRunTimeSchedule } from '../runtime/run-time-schedule.js';
import type {
  ActiveTaskFilter,
  ScheduleOptions,
  ScheduleResult,
  TaskEntry,
  TransactionOptions,
} from '../runtime/work.js';
import { readNodes } from '../store/queries/nodes.js';
import { deleteScheduleRows } from '../store/queries/schedules.js';
import { lockChildren, readActiveNames, wouldLockGap } from '../store/queries/tasks.js';
import type { Store } from '../store/store.js';
import {
  checking,
  checkingTask,
  DeclaredJobError,
  InvalidTaskError,
  messageOf,
} from '../support/errors.js';
import { show } from '../support/show.js';
import { checkCount, checkKeys, checkName, isStorable } from '../support/validation.js';
import type { Precondition } from '../task/control-views.js';
import { cancelTask, moveTask, reschedule } from '../task/edit/change.js';
import { isAdded, nodeOfHolder } from '../task/holders.js';
import { parsePayload, type PayloadSchema, validatePayload } from '../task/payload.js';
import { rulesOf } from '../task/schedule/rules.js';
import { useCalendar } from '../task/schedule/use-calendar.js';
import { NEVER_EXPIRES, type Task, unlessGone } from '../task/task.js';
import { processZone } from '../time/zone.js';
import { refuseNewAmbiguousCrons } from './ambiguous-crons.js';
import { LimitKeys } from './limit-keys.js';
import { parsePrecondition, refuseIfChanged } from './precondition.js';
import { Registration, type RegistrationParts } from './registration.js';
import {
  asksAgain,
  checkQueueFits,
  parseCallOptions,
  parseEntry,
  parseTarget,
  refuseDeclared,
  scheduleAt,
  type TaskRequest,
} from './request.js';

/** Creates, changes and cancels tasks at run time. */
export class Scheduling {
  private readonly limitKeys: LimitKeys;

  constructor(private readonly parts: RegistrationParts) {
    this.limitKeys = new LimitKeys(parts);
  }

  /** Stores one task. */
  async schedule(
    entry: TaskEntry,
    options?: ScheduleOptions,
    expected?: ExpectedSchedule,
  ): Promise<ScheduleResult> {
    const { parts } = this;
    const request = checkingTask(entry.name, () => parseEntry(parts, entry, expected));
    const checked = checkingTask(entry.name, () => parseCallOptions(parts, options));
    checkingTask(entry.name, () => checkQueueFits(request, checked.policy));
    refuseDeclared(parts.catalog, request.name, []);
    await this.limitKeys.check(checked.store, [request], checked.policy);
    if (request.schema) await checkPayload(request, request.schema, `Task ${show(entry.name)}`);
    const requests = await this.withCalendars(checked.store, [request]);
    const [result] = await new Registration(parts, requests, checked).perform();
    return result as ScheduleResult;
  }

  /** Stores all of the tasks, or none. */
  async scheduleMany(
    entries: readonly TaskEntry[],
    options?: ScheduleOptions,
  ): Promise<ScheduleResult[]> {
    const { parts } = this;
    const checked = checking('scheduleMany', () => {
      if (!Array.isArray(entries))
        throw new Error(`the entries must be an array, got ${show(entries)}`);
      return parseCallOptions(parts, options);
    });
    const requests: TaskRequest[] = [];
    const indexes = new Map<string, number>();
    for (const [index, entry] of entries.entries()) {
      const subject = (): string =>
        `Task ${show((entry as TaskEntry | null)?.name)} at index ${index}`;
      const request = checking(subject, () => parseEntry(parts, entry));
      checking(subject, () => checkQueueFits(request, checked.policy));
      const twin = indexes.get(request.name);
      if (twin !== undefined) {
        throw new InvalidTaskError(`${subject()}: index ${twin} has the same name`);
      }
      refuseDeclared(parts.catalog, request.name, []);
      if (request.schema) await checkPayload(request, request.schema, subject());
      indexes.set(request.name, index);
      requests.push(request);
    }
    if (requests.length === 0) return [];
    await this.limitKeys.check(checked.store, requests, checked.policy);
    return new Registration(
      parts,
      await this.withCalendars(checked.store, requests),
      checked,
    ).perform();
  }

  /** Gives a task another schedule, and keeps its work. */
  async reschedule(
    name: string,
    input: TaskEntry['when'],
    options?: TransactionOptions,
  ): Promise<boolean> {
    const { parts } = this;
    const { given, store } = checkingTask(name, () => ({
      given: parseRunTimeSchedule(parts, checkName(name), input),
      ...parseTarget(parts.database, options),
    }));
    const { when } = (await this.withCalendars(store, [{ name, when: given }]))[0]!;
    await refuseNewAmbiguousCrons(parts.reporter, store, [{ name, when }]);
    if (await wouldLockGap(store, name)) return false;
    return parts.editor.edit(store, [name], async (edit) => {
      const task = await this.runTimeTask(edit, name);
      if (task === undefined) return false;
      const schedule = scheduleAt(when, edit.now);
      const homeZone = task.homeZone ?? (schedule.type === 'once' ? null : processZone());
      const after = asksAgain(when, task)
        ? moveTask(task, schedule, edit.contextOf(task))
        : reschedule({ ...task, homeZone }, schedule, edit.contextOf(task), true);
      edit.write(task, after);
      return true;
    });
  }

  /** Removes a task, and its row in the schedule table. A run in progress goes on to its end. */
  async cancel(
    name: string,
    options?: TransactionOptions,
    precondition?: Precondition,
  ): Promise<boolean> {
    const { parts } = this;
    const { functions } = parts.catalog;
    checkingTask(name, () => checkName(name));
    const { store } = checkingTask(name, () => parseTarget(parts.database, options));
    const version = checkingTask(name, () => parsePrecondition(precondition));
    if (await wouldLockGap(store, name)) return false;
    const held = functions.committed([name]);
    const remains = await parts.editor.edit(store, [name], async (edit) => {
      const task = await this.runTimeTask(edit, name);
      const remembered = edit.tasks.get(name);
      if (!task && remembered?.expiresAt === NEVER_EXPIRES) edit.write(remembered, null);
      if (task === undefined) return undefined;
      refuseIfChanged(task, version);
      await this.refuseAdded(edit, task);
      // A task that was never claimed has no children. Any other may, even if it is a one-off by now.
      const children = task.fence === 0 ? [] : await lockChildren(edit.store, name);
      const rows = [task, ...children];
      await deleteScheduleRows(edit.store, [name]);
      return rows.flatMap((row) => {
        const after = cancelTask(row, edit.contextOf(row));
        edit.write(row, after);
        return after ?? [];
      });
    });
    if (remains && !store.connection.inTransaction) {
      for (const one of held) functions.releaseUnless(one, remains[0]);
    }
    return remains !== undefined;
  }

  /** The names of the run-time tasks that have not ended, in order. */
  async activeNames(filter: ActiveTaskFilter = {}): Promise<string[]> {
    const { prefix, limit } = checking('getActiveTaskIds', () => {
      const given = checkKeys(filter, ['prefix', 'limit'], 'the filter');
      const text = given.prefix ?? '';
      if (typeof text !== 'string' || !isStorable(text)) {
        throw new Error(`prefix must be a string that a name can start with, got ${show(text)}`);
      }
      if (given.limit === undefined) return { prefix: text };
      return { prefix: text, limit: checkCount(given.limit, 'limit', Number.MAX_SAFE_INTEGER) };
    });
    return readActiveNames(this.parts.database.targetOf().store, prefix, limit);
  }

  /** Gives each schedule that names a calendar its current version. Throws for an unknown one. */
  private async withCalendars<Request extends Pick<TaskRequest, 'name' | 'when'>>(
    store: Store,
    requests: Request[],
  ): Promise<Request[]> {
    if (!requests.some(({ when }) => rulesOf(when).calendar !== undefined)) return requests;
    const versions = await this.parts.calendars.findFor(
      store,
      requests.map(({ when }) => when),
    );
    return requests.map((request) => ({
      ...request,
      when: checkingTask(request.name, () => useCalendar(request.when, versions)),
    }));
  }

  /** A cancel would not last while a node has the job in its registry, as the node stores it again after an outage. */
  private async refuseAdded(edit: Edit, { name, holders }: Task): Promise<void> {
    const nodes = holders.filter(isAdded).map(nodeOfHolder);
    if (nodes.length === 0) return;
    const { catalog } = this.parts;
    const { live } = await readNodes(edit.store);
    // This node's own delete may not be stored yet.
    const isHeldElsewhere = live.some(({ id }) => id !== catalog.node && nodes.includes(id));
    if (!isHeldElsewhere && !catalog.added.byName.has(name)) return;
    throw new DeclaredJobError(
      `Task ${show(name)} is a job that a live node has from addCronJob. ` +
        'Pause it with SchedulerService, or call deleteCronJob on each node that added it',
    );
  }

  /** The task of that name, unless there is none. Throws for a job that a live node declares. */
  private async runTimeTask(edit: Edit, name: string): Promise<Task | undefined> {
    const task = unlessGone(edit.tasks.get(name));
    const nodes = task?.kind === 'declared' ? (await readNodes(edit.store)).live : [];
    refuseDeclared(this.parts.catalog, name, nodes);
    return task;
  }
}

/** Checks the payload as its handler will get it: after the trip through JSON. */
async function checkPayload(
  { payload }: TaskRequest,
  schema: PayloadSchema,
  subject: string,
): Promise<void> {
  try {
    await validatePayload(parsePayload(payload), schema);
  } catch (error) {
    throw new InvalidTaskError(`${subject}: ${messageOf(error)}`);
  }
}
