import { Injectable } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { Scheduled, type TaskRun } from 'nestjs-distributed-schedule';
import { Repository } from 'typeorm';
import { Order } from '../orders/order.entity.js';
import { Seller } from './payout.entities.js';
import { PayoutsService } from './payouts.service.js';

/** A chain of two steps: the sellers are paid once the month's sales are settled, and only then. */
@Injectable()
export class MonthEndJobs {
  constructor(
    @InjectRepository(Seller) private readonly sellers: Repository<Seller>,
    private readonly payouts: PayoutsService,
  ) {}

  /** At 10 on the last business day of each month. */
  @Scheduled({
    name: 'settle-sales',
    cron: '0 0 10 L * *',
    timeZone: 'Asia/Seoul',
    calendar: 'office',
    onHoliday: 'previous',
    transactional: true,
  })
  async settle(run: TaskRun): Promise<void> {
    const manager = run.manager!;
    for (const { id, sellerId, total } of await manager.findBy(Order, { status: 'paid' })) {
      await manager.update(Order, id, { status: 'settled' });
      await manager.increment(Seller, { id: sellerId }, 'balance', total);
    }
  }

  @Scheduled({
    name: 'pay-sellers',
    dependsOn: 'settle-sales',
    recover: true,
    retry: { attempts: 3, delay: '10m' },
  })
  async paySellers(): Promise<void> {
    for (const { id } of await this.sellers.find()) await this.payouts.payOut(id);
  }
}
