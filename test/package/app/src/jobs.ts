import { Injectable } from '@nestjs/common';
import { Cron, CronExpression, Interval, Timeout } from '@nestjs/schedule';
import {
  currentRun,
  defineTask,
  type PayloadOf,
  TaskHandler,
  type TaskRun,
} from 'nestjs-distributed-schedule';
import { Column, Entity, PrimaryGeneratedColumn } from 'typeorm';

@Entity('receipt')
export class Receipt {
  @PrimaryGeneratedColumn()
  id!: number;

  @Column()
  amount!: number;
}

export const charge = defineTask<{ amount: number }>('charge');

// @ts-expect-error The published types check a payload.
charge.with({ amount: 'ten' });

@Injectable()
export class Jobs {
  /** Each call's tick. A call by `@nestjs/schedule` itself has none. */
  readonly crons: (number | undefined)[] = [];
  readonly intervals: (number | undefined)[] = [];
  timeouts = 0;
  yearlies = 0;
  ranEarly = false;
  isBooted = (): boolean => true;

  @Cron(CronExpression.EVERY_SECOND)
  cron(): void {
    this.crons.push(currentRun()?.scheduledAt.getTime());
  }

  @Interval(500)
  interval(): void {
    this.intervals.push(currentRun()?.scheduledAt.getTime());
  }

  @Timeout(0)
  timeout(): void {
    this.timeouts++;
    this.ranEarly ||= !this.isBooted();
  }

  @Cron(CronExpression.EVERY_YEAR, { name: 'yearly', timeZone: 'UTC' })
  yearly(): void {
    this.yearlies++;
  }

  @TaskHandler(charge, { transactional: true, retry: { attempts: 2, delay: '100ms' } })
  async charge({ amount }: PayloadOf<typeof charge>, run: TaskRun): Promise<void> {
    await run.manager!.insert(Receipt, { amount });
    if (run.attempt === 1) throw new Error('The first attempt fails after its write');
  }
}
