import { Injectable } from '@nestjs/common';
import { Scheduled, type TaskRun } from 'nestjs-distributed-schedule';
import { simulate, typeOrm } from '../nest/app.js';
import { describeEachDatabase } from '../support/databases.js';

@Injectable()
class Chain {
  imports = 0;
  readonly billed: string[] = [];

  @Scheduled({ name: 'import', cron: '0 0 29 2 *' })
  import() {
    this.imports++;
  }

  @Scheduled({ name: 'bill', dependsOn: 'import' })
  async bill(run: TaskRun) {
    for (let part = ((run.checkpoint as number) ?? 0) + 1; part <= 3; part++) {
      this.billed.push(`part ${part} of import ${this.imports}`);
      await run.saveCheckpoint(part);
    }
  }
}

describeEachDatabase('a dependant that goes on from a checkpoint', (database) => {
  it.each([
    ['runs once more if its dependency has succeeded again meanwhile', 2, [1, 2, 2, 2, 2, 2]],
    ['is done if not', 1, [1, 1, 1]],
  ])('%s', async (_, imports, seen) => {
    const { app, scheduler } = await simulate({
      imports: [typeOrm(await database.create())],
      providers: [Chain],
    });
    scheduler.interrupt('bill', { afterCheckpoint: 1 });
    scheduler.interrupt('bill', { afterCheckpoint: 2 });
    await scheduler.run('import');
    await scheduler.run('bill');
    if (imports > 1) await scheduler.run('import');
    await scheduler.run('bill');
    await scheduler.advance('1m');

    expect(app.get(Chain).billed).toEqual(
      seen.map((number, index) => `part ${(index % 3) + 1} of import ${number}`),
    );
  });
});
