import { checkingTask } from '../support/errors.js';
import { type AddedJobState, definitionOf } from '../task/edit/added-job.js';
import { createTask } from '../task/edit/change.js';
import type { Policy } from '../task/policy.js';
import type { Schedule } from '../task/schedule/schedule.js';
import type { Override, Task } from '../task/task.js';
import { upcomingTicks } from '../task/timing.js';
import { processZone } from '../time/zone.js';
import type { DatabaseClock } from './clock.js';
import type { JobRegistration } from './work.js';
import type { JobHandle } from './job.js';

const CLAIMED_WITHIN_MS = 1000;

/** What a job from `addCronJob` is made of. */
export type AddedJobRegistration = Omit<JobRegistration, 'trigger'>;

/** A job from `addCronJob`, as the app's code sees and controls it. */
export interface AddedJobHandle extends Omit<JobHandle, 'name' | 'offered' | 'running'> {
  /** Deletes the job on this node. Other nodes that added it keep it. */
  remove(): void;
}

/** What an added job needs from the part of the node that stores it. */
export interface AddedJobHost {
  readonly clock: DatabaseClock;
  parse(name: string, when: unknown): Schedule;
  /** How a schedule that is set now ranks against the stored one. */
  replaces(): AddedJobState['replaces'];
  /** Whether a stop or delete of the job is part of a shutdown, and so is to be ignored. */
  isLeaving(name: string): boolean;
  /** The job's row in the schedule table, as of the last reconcile. */
  overrideOf(name: string): Override | null;
  onChange(name: string): void;
  remove(name: string): void;
  fire(name: string): Promise<void>;
}

/** A job that the app has added to this node's `SchedulerRegistry`. */
export class AddedJob implements AddedJobHandle {
  readonly name: string;
  /** The job as the app has it now. Each change replaces the object. */
  state: AddedJobState;
  /** The row as this node last wrote or read it. The reconciler does not read it, as there may be thousands. */
  row?: Task;
  private stoppedAt?: number;

  constructor(
    readonly registration: AddedJobRegistration,
    policy: Policy,
    private readonly host: AddedJobHost,
  ) {
    const { name, when, stopped } = registration;
    this.name = name;
    this.state = {
      name,
      schedule: host.parse(name, when),
      policy,
      homeZone: processZone(),
      started: !stopped,
      replaces: host.replaces(),
      scheduleSetAt: boundsOf(host.clock),
      changedAt: host.clock.latest(),
    };
  }

  get offered(): boolean {
    return this.state.started;
  }

  /** Whether the job keeps the process alive, as its own timer would. */
  get keepsProcessAlive(): boolean {
    const { started, schedule } = this.state;
    if (!started || this.registration.unref) return false;
    // Another node may have run a `Date` that has passed; this node gets a moment to claim it.
    return schedule.type !== 'once' || schedule.at + CLAIMED_WITHIN_MS > this.host.clock.latest();
  }

  start(): void {
    if (!this.offered) this.change({ started: true, stoppedSince: this.stoppedAt });
  }

  stop(): void {
    if (!this.offered || this.host.isLeaving(this.name)) return;
    this.stoppedAt = this.host.clock.latest();
    this.change({ started: false, stoppedSince: undefined });
  }

  remove(): void {
    if (!this.host.isLeaving(this.name)) this.host.remove(this.name);
  }

  setSchedule(when: unknown): void {
    const schedule = checkingTask(this.name, () => this.host.parse(this.name, when));
    this.change({
      schedule,
      replaces: this.host.replaces(),
      scheduleSetAt: boundsOf(this.host.clock),
    });
  }

  nextDates(count: number): Date[] {
    const { state, row, host } = this;
    const now = host.clock.latest();
    const definition = row && !state.replaces ? row : definitionOf(state, []);
    const task = createTask(definition, now, host.overrideOf(this.name));
    const ticks = row?.ended && !state.replaces ? [] : upcomingTicks(task, now, count);
    return ticks.filter((tick) => tick >= now).map((tick) => new Date(tick));
  }

  lastDate(): Date | null {
    const startedAt = this.row?.claimedAt ?? this.row?.lastStartedAt ?? null;
    return startedAt === null ? null : new Date(startedAt);
  }

  fire(): Promise<void> {
    return this.host.fire(this.name);
  }

  /** Records the row that was written for `state`. Without a state, a part of the job is still to be stored. */
  markStored(state: AddedJobState | undefined, row: Task | undefined): void {
    this.row = row;
    if (state === this.state) this.state = { ...state, replaces: false, stoppedSince: undefined };
  }

  /** Has the job stored again. A change that is not stored yet keeps its time. */
  storeAgain(isUnstored: boolean): void {
    this.change(isUnstored ? { changedAt: this.state.changedAt } : {});
  }

  private change(fields: Partial<AddedJobState>): void {
    this.state = { ...this.state, changedAt: this.host.clock.latest(), ...fields };
    this.host.onChange(this.name);
  }
}

/** The bounds of the present time, for a time that is compared with those of other nodes. */
function boundsOf(clock: DatabaseClock): AddedJobState['scheduleSetAt'] {
  return { earliest: clock.earliest(), latest: clock.latest() };
}
