import { ClsPluginTransactional, TransactionHost } from '@nestjs-cls/transactional';
import { TransactionalAdapterTypeOrm } from '@nestjs-cls/transactional-adapter-typeorm';
import { ClsModule } from 'nestjs-cls';
import { DynamicTaskService, SchedulerService } from 'nestjs-distributed-schedule';
import { DataSource } from 'typeorm';
import { bootNode } from '../nest/app.js';
import { connect, describeEachDatabase } from '../support/databases.js';
import { SERVERS } from './shop.js';

describeEachDatabase(
  "a pause in a caller's transaction",
  (database) => {
    it('keeps a cron that SQL has stored since the snapshot of that transaction', async () => {
      const options = await database.create();
      const adapter = new TransactionalAdapterTypeOrm({ dataSourceToken: DataSource });
      const cls = ClsModule.forRoot({
        global: true,
        plugins: [new ClsPluginTransactional({ adapter })],
      });
      const app = await bootNode(options, { imports: [cls] }, { refreshInterval: '1h' });
      await app.get(DynamicTaskService).scheduleTask('report', '@yearly', () => {});
      const operator = await connect(options);
      const host = app.get<TransactionHost<TransactionalAdapterTypeOrm>>(TransactionHost);

      await host.withTransaction(async () => {
        await host.tx.query('SELECT * FROM scheduler_schedule');
        await operator.query(
          "INSERT INTO scheduler_schedule (name, cron_expression) VALUES ('report', '0 5 1 1 *')",
        );
        await app.get(SchedulerService).pauseTask('report');
      });

      expect(await app.get(SchedulerService).getTask('report')).toMatchObject({
        paused: true,
        schedule: { cron: '0 5 1 1 *' },
      });
    });
  },
  SERVERS,
);
