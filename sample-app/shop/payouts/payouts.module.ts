import { Module } from '@nestjs/common';
import { TypeOrmModule } from '@nestjs/typeorm';
import { TransactionsModule } from '../database/transactions.js';
import { PartnersModule } from '../partners/partners.module.js';
import { MonthEndJobs } from './month-end.jobs.js';
import { Payout, Seller } from './payout.entities.js';
import { PayoutsController } from './payouts.controller.js';
import { PayoutsService } from './payouts.service.js';

@Module({
  imports: [TypeOrmModule.forFeature([Seller, Payout]), TransactionsModule, PartnersModule],
  controllers: [PayoutsController],
  providers: [PayoutsService, MonthEndJobs],
})
export class PayoutsModule {}
