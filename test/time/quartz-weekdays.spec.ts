import { nextRuns } from 'nestjs-distributed-schedule';
import { describeCron } from '../../lib/time/cron.js';
import { connect, describeEachDatabase } from '../support/databases.js';
import { startProcess } from '../support/processes.js';
import { waitFor } from '../support/wait.js';

const FIXTURE = 'test/time/fixtures/quartz-app.ts';
const QUARTZ = '0 0 9 ? * 2-6';
const BOTH_READINGS = /"0 0 9 \? \* MON-FRI" for Quartz, or "0 0 9 \? \* TUE-SAT" for Spring/;
const work = { handler: 'note' };

async function startApp(database) {
  const app = await startProcess(FIXTURE, { database, cron: '"0 0 29 2 *" # rare' }).ready();
  const caller =
    (service) =>
    (method, ...values) =>
      app.request('call', service, method, ...values);
  const scheduler = caller('scheduler');
  const expectWeekdays = async (name, days) => {
    const cron = `0 0 9 * * ${days}`;
    const { description, timeZone } = (await scheduler('getTask', name)).schedule;
    expect(description).toBe(describeCron(cron));
    // A wait, since a tick may fall due just now.
    await waitFor(async () => {
      const [expected] = nextRuns(cron, { timeZone });
      return (await scheduler('getTask', name)).nextRunAt === expected.toISOString();
    });
  };
  const problems = async () => (await scheduler('health')).tasks.problems;
  return { app, tasks: caller('tasks'), scheduler, expectWeekdays, problems };
}

describeEachDatabase('a cron that Quartz and Spring read a day apart', (database) => {
  it('stops the boot when it is in the code', async () => {
    const app = startProcess(FIXTURE, { database: await database.create(), cron: QUARTZ });
    expect((await app.exited).code).toBe(1);
    expect(app.output).toContain('Task "report"');
    expect(app.output).toMatch(BOTH_READINGS);
  });

  it('is refused in calls and in the schedule table', async () => {
    const options = await database.create();
    const { tasks, scheduler, expectWeekdays, problems } = await startApp(options);
    await tasks('scheduleTask', 'named', '0 0 9 ? * MON-FRI', work);

    const entries = ['@daily', QUARTZ].map((when, index) => ({
      name: `many-${index}`,
      when,
      work,
    }));
    for (const call of [
      () => tasks('scheduleTask', 'new', QUARTZ, work),
      () => tasks('scheduleTask', 'named', QUARTZ, work),
      () => tasks('scheduleMany', entries),
      () => tasks('rescheduleTask', 'named', QUARTZ),
      () => scheduler('updateSchedule', 'named', { cronExpression: QUARTZ }),
    ]) {
      await expect(call()).rejects.toThrow(BOTH_READINGS);
    }
    expect(await tasks('getActiveTaskIds')).toEqual(['named']);

    const sql = await connect(options);
    await sql.manager
      .createQueryBuilder()
      .insert()
      .into('scheduler_schedule', ['name', 'cron_expression'])
      .values({ name: 'named', cron_expression: QUARTZ })
      .execute();
    const { message } = await waitFor(async () => (await problems())[0]);
    expect(message).toMatch(BOTH_READINGS);
    await expectWeekdays('named', 'MON-FRI');
  });

  describe('that is stored already', () => {
    let sql;
    let node: Awaited<ReturnType<typeof startApp>>;

    // The rows are made with names, which are then turned into the numbers that were once accepted.
    beforeAll(async () => {
      const options = await database.create();
      const first = await startApp(options);
      await first.tasks('scheduleTask', 'tenant', '0 0 9 ? * TUE-SAT', work);
      await first.tasks('scheduleTask', 'ticking', '* * * ? * TUE-SAT,SUN,MON', work);
      await first.scheduler('updateSchedule', 'report', { cronExpression: '0 0 9 ? * TUE-SAT' });
      await first.app.terminate();

      sql = await connect(options);
      const today = new Date().getUTCDay() || 7;
      for (const [names, numbers] of [
        ['TUE-SAT,SUN,MON', `${today},${(today % 7) + 1}`],
        ['TUE-SAT', '2-6'],
      ]) {
        await sql.query(`UPDATE scheduler_task SET
          schedule = REPLACE(schedule, '${names}', '${numbers}'),
          override = REPLACE(override, '${names}', '${numbers}')`);
      }
      await sql.query(`UPDATE scheduler_schedule
        SET cron_expression = REPLACE(cron_expression, 'TUE-SAT', ' 2-6 ')`);
      node = await startApp(options);
    }, 120_000);

    it('keeps running on the same days', async () => {
      await waitFor(() => node.app.messages.filter(({ ran }) => ran === 'ticking').length >= 3);
      for (const name of ['tenant', 'report']) {
        expect((await node.scheduler('getTask', name)).schedule.cron).toBe(QUARTZ);
        await node.expectWeekdays(name, 'TUE-SAT');
      }
      expect(await node.problems()).toEqual([]);
    });

    it('can be registered again, with a warning, but not changed to another such cron', async () => {
      expect(await node.tasks('scheduleTask', 'tenant', ` ${QUARTZ} `, work)).toBe('unchanged');
      await node.app.waitForOutput(/WARN.*Task "tenant": The stored cron .* keeps running/);
      const entries = [{ name: 'tenant', when: QUARTZ, work }];
      expect(await node.tasks('scheduleMany', entries)).toEqual(['unchanged']);
      const moved = { cron: QUARTZ, timeZone: 'Europe/Berlin' };
      expect(await node.tasks('rescheduleTask', 'tenant', moved)).toBe(true);

      await expect(node.tasks('scheduleTask', 'tenant', '0 0 8 ? * 2-6', work)).rejects.toThrow(
        'for Quartz',
      );
      await node.expectWeekdays('tenant', 'TUE-SAT');
    });

    it.each(['tenant', 'report'])(
      'keeps its days through a pause and new zones: %s',
      async (name) => {
        const zone = async () => (await node.scheduler('getTask', name)).schedule.timeZone;
        await node.scheduler('pauseTask', name);
        await node.scheduler('updateSchedule', name, { timeZone: 'Europe/Rome' });
        await node.scheduler('resumeTask', name);
        expect(await zone()).toBe('Europe/Rome');

        await sql.query(
          `UPDATE scheduler_schedule SET time_zone = 'europe/oslo' WHERE name = '${name}'`,
        );
        await waitFor(async () => (await zone()) === 'Europe/Oslo');
        await node.expectWeekdays(name, 'TUE-SAT');
        expect(await node.problems()).toEqual([]);
      },
    );
  });
});
