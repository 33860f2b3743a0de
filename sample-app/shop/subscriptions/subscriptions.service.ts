import { BadRequestException, ConflictException, Injectable } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import {
  defineTask,
  DynamicTaskService,
  InvalidTaskError,
  type PayloadOf,
  TaskHandler,
  type TaskRun,
} from 'nestjs-distributed-schedule';
import { Repository } from 'typeorm';
import { Transactions } from '../database/transactions.js';
import { Cards } from '../partners/partners.module.js';
import { Invoice, Subscription } from './subscription.entities.js';

/** The tea club's monthly fee, in won. */
const FEE = 15_000;

const billSubscription = defineTask<{ subscriptionId: number }>('bill-subscription');

@Injectable()
export class SubscriptionsService {
  constructor(
    @InjectRepository(Subscription) private readonly subscriptions: Repository<Subscription>,
    @InjectRepository(Invoice) private readonly invoices: Repository<Invoice>,
    private readonly transactions: Transactions,
    private readonly tasks: DynamicTaskService,
    private readonly cards: Cards,
  ) {}

  /**
   * Bills monthly from `startAt`, a time in Seoul such as `2027-01-31T09:00`. One in the past only sets
   * the day and the hour. The subscription and its task are saved together or not at all.
   */
  async subscribe(email: string, startAt: string): Promise<Subscription> {
    try {
      return await this.transactions.run(async (manager) => {
        const subscription = await manager.save(manager.create(Subscription, { email }));
        await this.tasks.scheduleTask(
          `bill-subscription:${subscription.id}`,
          { every: { months: 1 }, startAt, timeZone: 'Asia/Seoul' },
          billSubscription.with({ subscriptionId: subscription.id }),
          { manager },
        );
        return subscription;
      });
    } catch (error) {
      throw error instanceof InvalidTaskError ? new BadRequestException(error.message) : error;
    }
  }

  cancel(id: number): Promise<void> {
    return this.transactions.run(async (manager) => {
      const { affected } = await manager.update(
        Subscription,
        { id, active: true },
        { active: false },
      );
      if (!affected) throw new ConflictException(`There is no active subscription ${id}`);
      await this.tasks.cancelTask(`bill-subscription:${id}`, { manager });
    });
  }

  /**
   * The invoice commits together with the run's outcome, so a month is billed once. A declined card
   * fails this month's run and takes its invoice back, and the next month is billed as usual.
   */
  @TaskHandler(billSubscription, { transactional: true, misfire: 'fire-all' })
  async bill({ subscriptionId }: PayloadOf<typeof billSubscription>, run: TaskRun): Promise<void> {
    const subscription = await this.subscriptions.findOneBy({ id: subscriptionId, active: true });
    // The cancellation may have come while this run was starting.
    if (!subscription) return;
    await this.invoices.insert({ subscriptionId, dueAt: run.scheduledAt, amount: FEE });
    // A charge cannot be rolled back, so a run that is repeated after a crash has the same reference.
    const reference = `subscription-${subscriptionId}-${run.scheduledAt.toISOString()}`;
    await this.cards.charge(reference, subscription.email, FEE);
  }
}
