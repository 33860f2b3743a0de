import { show } from '../../task/errors.js';
import { planStart, PUT_BACK, runsAsChild } from '../../task/plan.js';
import type { Policy } from '../../task/policy.js';
import { type ClaimedTask, publicName, type Run } from '../../task/task.js';
import type { EngineContext } from '../context.js';
import type { RunInterceptor } from '../events.js';
import { Claim } from './claim.js';
import { type Conclusion, type Outcome, publish } from './conclusion.js';
import { Execution } from './execution.js';
import { Leases } from './leases.js';
import { Settler } from './settler.js';
import type { Slots } from './sources.js';

/** How a batch of rows was claimed. */
export interface Origin {
  readonly slots: Slots;
  /** The monotonic time at which the claim was sent, from which its lease counts. */
  readonly sentAt: number;
  /** Since when its rows have been waiting for slots. */
  readonly behindSince: number;
  /** Changes the policy for this claim alone. */
  readonly adapt?: (policy: Policy) => Policy;
}

/** What a claim came to: how its run ended, a child to run in its place, or nothing. */
export type ClaimResult = 'succeeded' | 'failed' | 'lost' | 'skipped' | 'child' | 'nothing';

/** Takes each claimed row through its run to its settle. */
export class Runner {
  readonly leases: Leases;
  private readonly settler: Settler;
  private isStopped = false;
  private open = 0;
  private onIdle: (() => void)[] = [];

  constructor(
    private readonly context: EngineContext,
    private readonly interceptors: () => readonly RunInterceptor[],
    private readonly onSlotFreed: () => void,
  ) {
    this.leases = new Leases(context);
    this.settler = new Settler(context);
  }

  /** Resolves once the claim is settled or gone. Never rejects. */
  async start(task: ClaimedTask, origin: Origin): Promise<ClaimResult> {
    // The reply to a claim can outlast a shutdown's patience.
    if (this.isStopped) return 'lost';
    const { slots } = origin;
    slots.held++;
    this.open++;
    let claim: Claim | undefined;
    try {
      const known = this.context.catalog.policyOf(task);
      const policy = origin.adapt?.(known) ?? known;
      // A job may have got a schedule that this node does not declare since the node last saw its row.
      const isForeign = this.context.catalog.jobOf(task)?.accepts(task) === false;
      const isStopped = this.context.catalog.added.declines(task);
      const plan = isForeign || isStopped ? PUT_BACK : planStart(task, policy, origin.behindSince);
      claim = new Claim(task, policy, plan, this.leases.safeUntil(origin.sentAt));
      this.leases.add(claim);
      if (plan.run && !runsAsChild(task, plan.run, policy))
        return await this.run(claim, plan.run, slots);
      const stored = await this.settler.settle(claim, { claimed: task, plan, policy });
      if (stored) publish(this.context, stored);
      return stored?.child ? 'child' : 'nothing';
    } catch (error) {
      const name = publicName(task);
      this.context.reporter.error(`Task ${show(name)} cannot be run`, {
        source: 'schedule',
        name,
        error,
      });
      return 'failed';
    } finally {
      if (claim) this.leases.release(claim);
      slots.held--;
      this.onSlotFreed();
      if (--this.open === 0) for (const resolve of this.onIdle.splice(0)) resolve();
    }
  }

  /** Resolves when no claim is open. */
  async idle(): Promise<void> {
    if (this.open > 0) await new Promise<void>((resolve) => this.onIdle.push(resolve));
  }

  /** Aborts what still runs, and neither renews nor settles it. Gives the names. */
  stop(): string[] {
    this.isStopped = true;
    const names = this.leases.abandon();
    this.settler.stop();
    return names;
  }

  private async run(claim: Claim, run: Run, slots: Slots): Promise<ClaimResult> {
    const { catalog, database } = this.context;
    const { task } = claim;
    const held =
      task.kind === 'function' && task.parent === null ? catalog.functions.find(task) : undefined;
    const execution = new Execution(this.context, claim, run);
    slots.running++;
    const outcome = await (claim.policy.transactional
      ? database.transactions.turns.run(() => this.perform(claim, execution))
      : this.perform(claim, execution));
    slots.running--;
    this.onSlotFreed();
    if (outcome === undefined) return 'lost';

    const stored = await this.store(claim, execution, outcome);
    if (stored === undefined) return 'lost';
    publish(this.context, stored, outcome.error);
    if (held && !held.isPending()) catalog.functions.releaseUnless(held, stored.after);
    const status = stored.allRecords.find(({ startedAt }) => startedAt !== null)?.status;
    return status === undefined || status === 'missed' ? 'nothing' : status;
  }

  private async perform(claim: Claim, execution: Execution): Promise<Outcome | undefined> {
    // A slow reply, a frozen process or another run's blocking may have used up the lease.
    if (!claim.isSafe && !(await this.leases.prove(claim))) return undefined;
    const job = this.context.catalog.jobOf(claim.task);
    if (job) job.runsInProgress++;
    if (claim.task.parent === null) job?.observe(claim.task);
    const outcome = await execution.perform(this.interceptors());
    if (job) job.runsInProgress--;
    return outcome;
  }

  private async store(
    claim: Claim,
    execution: Execution,
    outcome: Outcome,
  ): Promise<Conclusion | undefined> {
    const { reporter } = this.context;
    const name = publicName(claim.task);
    const { ending, error } = outcome;
    if (ending?.status === 'failed' || ending?.status === 'lost') {
      reporter.error(`Task ${show(name)} failed`, { source: 'handler', name, error });
    }
    if (execution.isCommitted) return execution.attempted?.conclusion;
    if (claim.isAbandoned) return undefined;
    const stored = await this.settler.settle(claim, outcome, execution.attempted);
    if (stored === undefined && !claim.isAbandoned) {
      reporter.logger.warn(
        `Task ${show(name)} ended after its lease had expired and was taken over`,
      );
    }
    return stored;
  }
}
