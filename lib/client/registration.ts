import { readNodes } from '../store/queries/nodes.js';
import { readScheduleRows } from '../store/queries/schedules.js';
import { insertTasks } from '../store/queries/tasks.js';
import { inTransaction, type NewTask, type Store } from '../store/store.js';
import { createTask, replaceTask, startTicks } from '../task/edit/change.js';
import { nodeOfHolder } from '../task/holders.js';
import { overrideOf } from '../task/edit/override.js';
import { isSameDefinition, redefine, remember } from '../task/edit/redefine.js';
import { unlessEnded, type Task, type TaskDefinition } from '../task/task.js';
import { processZone } from '../time/zone.js';
import type { HeldFunction } from '../runtime/catalog/functions.js';
import type { EngineContext } from '../runtime/context.js';
import { type Edit, editTasks } from '../runtime/editor.js';
import type { ScheduleResult } from '../runtime/work.js';
import { refuseNewAmbiguousCrons } from './ambiguous-crons.js';
import { asksAgain, refuseDeclared, type Request, scheduleAt, type Terms } from './request.js';

/** One call that stores run-time tasks: all of them, or none. */
export class Registration {
  private readonly held = new Map<string, HeldFunction>();
  private readonly results = new Map<string, ScheduleResult>();
  private readonly rewritten = new Map<string, Task>();
  private created: NewTask[] = [];
  private homeZone?: string;

  constructor(
    private readonly context: EngineContext,
    private readonly requests: readonly Request[],
    private readonly terms: Terms,
  ) {}

  /** Stores the tasks, and tells for each what that did. */
  async perform(): Promise<ScheduleResult[]> {
    const { context, requests, terms } = this;
    await refuseNewAmbiguousCrons(context, terms.store, requests);
    const { functions } = context.catalog;
    const earlier = functions.established(requests.map(({ name }) => name));
    // Before the row is there, since this node may claim it at once.
    for (const { name, run } of requests) if (run) this.held.set(name, functions.add(name, run));
    try {
      await (requests.length === 1
        ? this.store(terms.store, requests)
        : inTransaction(terms.store, (store) => this.storeMany(store)));
    } finally {
      for (const held of this.held.values()) held.isPending = terms.isOpen;
    }
    if (!terms.store.connection.inTransaction) this.tellNode(earlier);
    return requests.map(({ name }) => this.results.get(name) ?? 'created');
  }

  private async storeMany(store: Store): Promise<void> {
    // A deadlock has the transaction start over.
    this.results.clear();
    this.rewritten.clear();
    this.created = [];
    // Up front, as a caller may commit its own transaction even after an error.
    const { live } = await readNodes(store);
    const declared = new Set(live.flatMap(({ jobs }) => jobs.map(({ name }) => name)));
    for (const { name } of this.requests)
      if (declared.has(name)) refuseDeclared(this.context, name, live);
    // In one order everywhere, so that two calls with the same names do not deadlock.
    await this.store(
      store,
      this.requests.toSorted((a, b) => (a.name < b.name ? -1 : 1)),
    );
  }

  private async store(store: Store, requests: readonly Request[]): Promise<void> {
    const { clock, mayHaveScheduleRow } = this.context;
    // A task that is due at once would run before the next refresh gave it an operator's pause.
    const listed = requests.map(({ name }) => name).filter(mayHaveScheduleRow);
    const table = await readScheduleRows(store, listed);
    let now = 0;
    if (table.size > 0) now = await clock.read(store);
    else if (requests.some(({ when }) => when.type === 'cron')) now = await clock.recent(store);
    const rows = requests.map((request): NewTask => {
      const row = table.get(request.name);
      const relative = !row && request.when.type !== 'cron' && request.when.type !== 'once';
      const start = relative ? 0 : now;
      const definition = this.definitionOf(request, start);
      const override = overrideOf(row, { schedule: definition.schedule, override: null });
      // The refresh logs an invalid value only when it is the one to store the error.
      const task = createTask(definition, start, override && { ...override, error: null });
      return { task: this.terms.isAtBoot ? remember(task) : task, relative };
    });
    const inserted = await insertTasks(store, rows);
    for (const row of rows) if (inserted.has(row.task.name)) this.created.push(row);
    if (inserted.size === rows.length) return;

    const taken = requests.filter(({ name }) => !inserted.has(name));
    const vanished = await editTasks(
      this.context,
      store,
      taken.map(({ name }) => name),
      (edit) => this.replace(edit, taken),
    );
    if (vanished.length > 0) await this.store(store, vanished);
  }

  /** Gives the requests whose rows have been removed meanwhile. */
  private async replace(edit: Edit, requests: readonly Request[]): Promise<Request[]> {
    const involvesNodes = [...edit.tasks.values()].some(({ kind }) => kind !== 'stored');
    const { live, dead } = involvesNodes ? await readNodes(edit.store) : { live: [], dead: [] };
    // A node whose heartbeat is late, as all are after an outage, still holds its functions.
    const known = [...live.map(({ id }) => id), ...dead];
    return requests.filter((request) => {
      const task = edit.tasks.get(request.name);
      if (task === undefined) return true;
      if (task.kind === 'declared') refuseDeclared(this.context, task.name, live);
      const definition = this.definitionOf(request, edit.now);
      const isAgain = !this.terms.keep && asksAgain(request.when, task);
      const redefined = isAgain
        ? replaceTask(task, definition, edit.about(task))
        : this.redefine(task, definition, edit, known);
      // Code that asks at a boot, or for what has run already, is likely to ask again at any later time.
      const after =
        this.terms.isAtBoot || redefined.ended === 'done' ? remember(redefined) : redefined;
      edit.put(task, after);
      this.rewritten.set(task.name, after);
      this.context.registered(after);
      const isSame =
        redefined === task ||
        (!isAgain && task.ended !== 'cancelled' && isSameDefinition(task, after));
      this.results.set(
        task.name,
        isSame ? 'unchanged' : unlessEnded(task) ? 'replaced' : 'created',
      );
      return false;
    });
  }

  private redefine(
    task: Task,
    definition: TaskDefinition,
    edit: Edit,
    knownNodes: readonly string[],
  ): Task {
    const isKept = this.terms.keep && task.ended !== 'cancelled';
    const sharesFunction = task.kind === 'function' && definition.kind === 'function';
    if (isKept && !sharesFunction) return task;
    // A kept function still needs a process that holds it.
    const wanted = isKept ? { ...task, holders: definition.holders } : definition;
    // The name may be that of a job from `addCronJob` which every node has stopped.
    const after = redefine(startTicks(task, edit.about(task)), wanted, edit.about(task));
    if (after === task || !sharesFunction) return after;
    const isKnown = (holder: string): boolean =>
      definition.holders.includes(holder) || knownNodes.includes(nodeOfHolder(holder));
    return { ...after, holders: after.holders.filter(isKnown) };
  }

  private definitionOf({ name, when, handler, payload }: Request, now: number): TaskDefinition {
    const held = this.held.get(name);
    const schedule = scheduleAt(when, now);
    return {
      name,
      kind: held ? 'function' : 'stored',
      handler,
      payload,
      holders: held ? [held.holder] : NO_HOLDERS,
      policy: this.terms.policy,
      schedule,
      homeZone: schedule.type === 'once' ? null : (this.homeZone ??= processZone()),
    };
  }

  private tellNode(earlier: readonly HeldFunction[]): void {
    const { catalog, clock, wrote } = this.context;
    const now = clock.earliest();
    for (const { task, relative } of this.created) {
      wrote(relative && task.dueAt !== null ? { ...task, dueAt: task.dueAt + now } : task);
    }
    this.rewritten.forEach((task) => wrote(task));
    for (const held of [...earlier, ...this.held.values()]) {
      const task = this.rewritten.get(held.name);
      if (task || held !== this.held.get(held.name)) catalog.functions.releaseUnless(held, task);
    }
  }
}

const NO_HOLDERS: readonly string[] = [];
