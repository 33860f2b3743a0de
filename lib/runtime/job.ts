import { checkingTask, messageOf } from '../support/errors.js';
import { show } from '../support/show.js';
import { reschedule } from '../task/edit/change.js';
import type { Declaration } from '../task/edit/declaration.js';
import { createJob } from '../task/edit/declare.js';
import type { JobDeclaration } from '../task/nodes/cluster-node.js';
import { mayClaim } from '../task/nodes/who-runs.js';
import type { Policy } from '../task/policy.js';
import { rulesOf, versionOf, withVersion } from '../task/schedule/rules.js';
import {
  blankToUndefined,
  parseWhen,
  type Schedule,
  scheduleKey,
} from '../task/schedule/schedule.js';
import { useCalendar } from '../task/schedule/use-calendar.js';
import type { Task } from '../task/task.js';
import { upcomingTicks } from '../task/timing.js';
import { processZone } from '../time/zone.js';
import type { Versions } from './calendars.js';
import type { Runtime } from './runtime.js';
import type { JobRegistration } from './work.js';

/** A declared job, as the app's code sees and controls it. */
export interface JobHandle {
  readonly name: string;
  /** Whether this node offers to run the job. False while it is stopped here. */
  readonly offered: boolean;
  /** Whether it is running on this node. */
  readonly running: boolean;
  start(): void;
  stop(): void;
  /** Declares another schedule, for as long as this process lives. Throws if it is invalid. */
  setSchedule(when: unknown): void;
  /** The next ticks by the schedule in effect, as of the last reconcile. */
  nextDates(count: number): Date[];
  /** The last start anywhere in the cluster, as of the last reconcile or local run. */
  lastDate(): Date | null;
  /** Runs the job outside its schedule, never beside another run of it, and waits for the end. */
  fire(): Promise<void>;
}

/** What a job needs from its engine. */
export interface JobHost extends Pick<
  Runtime,
  'settings' | 'store' | 'calendars' | 'reporter' | 'clock'
> {
  readonly bootedAt: number;
  /** Has the job's declaration stored. */
  readonly onChange: () => void;
  readonly fire: () => Promise<void>;
}

/** A job in this node's code. */
export class Job implements JobHandle {
  readonly name: string;
  runsInProgress = 0;
  /** Whether the poller may claim the job, judged by its row as last seen. `accepts` checks the claimed row again. */
  isClaimable = false;
  /** Its row, as this node last read or wrote it. */
  row?: Task;
  /** The job as the code has it now. Each change replaces the object. */
  declaration: Declaration;
  private changedAt?: number;
  private asking?: Promise<void>;
  private triggerFailure?: string;

  constructor(
    readonly registration: JobRegistration,
    readonly policy: Policy,
    private readonly host: JobHost,
  ) {
    const { name, trigger, when, stopped } = registration;
    this.name = name;
    this.declaration = {
      name,
      schedule: trigger ? undefined : this.parse(when),
      policy,
      homeZone: processZone(),
      offered: !stopped,
      isSetAtRunTime: false,
      overridesOtherNodes: false,
    };
    this.updateClaimable();
  }

  get offered(): boolean {
    return this.declaration.offered;
  }

  get running(): boolean {
    return this.runsInProgress > 0;
  }

  /** Whether this node may run the job under the schedule that the row has. */
  accepts(row: Task): boolean {
    return mayClaim(this.declaration.schedule, row);
  }

  /** What the node's heartbeat tells other nodes about the job. */
  describe(): JobDeclaration {
    const { name, schedule, policy } = this.declaration;
    return {
      name,
      schedule: schedule ? scheduleKey(schedule) : '',
      policy: JSON.stringify(policy),
      offered: this.offered,
      since: this.changedAt,
    };
  }

  start(): void {
    if (this.offered) return;
    // A job that is started during the boot counts as never stopped, and catches up on the downtime.
    this.change({ offered: true, ranSince: undefined, stoppedSince: this.unchangedSince });
  }

  stop(): void {
    if (!this.offered) return;
    this.change({ offered: false, ranSince: this.unchangedSince });
  }

  setSchedule(when: unknown): void {
    const schedule = checkingTask(this.name, () => this.parse(when));
    this.change({ schedule, isSetAtRunTime: true, overridesOtherNodes: true });
  }

  nextDates(count: number): Date[] {
    const now = this.host.clock.latest();
    const { row, declaration, policy } = this;
    const { schedule, overridesOtherNodes } = declaration;
    const stored =
      row && schedule && overridesOtherNodes ? reschedule(row, schedule, { now, policy }) : row;
    const ticks = upcomingTicks(stored ?? createJob(declaration, now), now, count);
    return ticks.map((tick) => new Date(tick));
  }

  lastDate(): Date | null {
    const startedAt = this.row?.claimedAt ?? this.row?.lastStartedAt ?? null;
    return startedAt === null ? null : new Date(startedAt);
  }

  fire(): Promise<void> {
    return this.host.fire();
  }

  /** Gives the job its calendar, at boot. Throws if that is unknown, or leaves the job no tick. */
  useCalendar(versions: Versions): void {
    const { schedule } = this.declaration;
    if (schedule === undefined || rulesOf(schedule).calendar === undefined) return;
    const checked = checkingTask(this.name, () => useCalendar(schedule, versions));
    this.declaration = { ...this.declaration, schedule: checked };
  }

  /** Keeps the declaration on its calendar's current version, since it may be stored at any later time. */
  followCalendar(versions: Versions): void {
    const { schedule } = this.declaration;
    const present = schedule && versionOf(schedule);
    const current = present && versions.get(present.name);
    if (!current || current.id === present.id) return;
    this.declaration = { ...this.declaration, schedule: withVersion(schedule, current) };
  }

  /** Records the job's row, unless a newer one is known: readings may arrive out of order. */
  observe(row: Task): void {
    const known = this.row;
    const isOlder =
      known?.createdAt === row.createdAt &&
      (row.fence < known.fence || (row.fence === known.fence && !!row.claim && !known.claim));
    if (isOlder) return;
    this.row = row;
    this.updateClaimable();
  }

  /** Records that the row has been brought in line with a declaration. */
  markStored(declaration: Declaration): void {
    if (declaration !== this.declaration) return;
    this.declaration = {
      ...declaration,
      overridesOtherNodes: false,
      ranSince: undefined,
      stoppedSince: undefined,
    };
    this.updateClaimable();
  }

  /** Calls the trigger, unless its last call has not answered yet. Never rejects. */
  askTrigger(): Promise<void> {
    return (this.asking ??= this.takeAnswer().finally(() => (this.asking = undefined)));
  }

  private async takeAnswer(): Promise<void> {
    const { trigger } = this.registration;
    const { store, calendars } = this.host;
    if (trigger === undefined) return;
    try {
      const answer = this.parse(blankToUndefined(await trigger()) ?? '-');
      const known = this.declaration.schedule;
      const isKnown = known !== undefined && scheduleKey(known) === scheduleKey(answer);
      const schedule = isKnown
        ? known
        : useCalendar(answer, await calendars.findFor(store, [answer]));
      this.triggerFailure = undefined;
      if (isKnown) return;
      // An answer at boot counts as code, and so does not override what live nodes declare.
      const overridesOtherNodes = this.row !== undefined && schedule.type !== 'off';
      const ranSince = overridesOtherNodes ? undefined : this.unchangedSince;
      this.change({ schedule, isSetAtRunTime: overridesOtherNodes, overridesOtherNodes, ranSince });
    } catch (error) {
      if (this.triggerFailure === messageOf(error)) return;
      this.triggerFailure = messageOf(error);
      const subject = `Task ${show(this.name)} keeps its last schedule; its trigger failed`;
      this.host.reporter.error(subject, { source: 'schedule', name: this.name, error });
    }
  }

  /** Since when the job has been as it is now. Undefined during the boot, when a change counts as code. */
  private get unchangedSince(): number | undefined {
    return this.row && (this.changedAt ?? this.host.bootedAt);
  }

  private change(fields: Partial<Declaration>): void {
    this.declaration = { ...this.declaration, ...fields };
    if (this.row) this.changedAt = this.host.clock.latest();
    this.updateClaimable();
    this.host.onChange();
  }

  /** A job that was stopped is not claimed until the reconciler has dropped the ticks of that time. */
  private updateClaimable(): void {
    const { offered, stoppedSince } = this.declaration;
    this.isClaimable =
      offered && stoppedSince === undefined && (!this.row || this.accepts(this.row));
  }

  private parse(when: unknown): Schedule {
    const { settings, reporter } = this.host;
    const warn = (message: string): void =>
      reporter.warnOnce(`Task ${show(this.name)}: ${message}`);
    const schedule = parseWhen(when, { timeZone: settings.timeZone, warn });
    if (schedule.type === 'delay') throw new Error('a job cannot be declared with a delay');
    return schedule;
  }
}
