import { connect, describeEachDatabase } from '../support/databases.js';
import { waitFor } from '../support/wait.js';
import { startAdmin, YEARLY } from './admin-app.js';

describeEachDatabase("the runs of a task with overlap: 'allow'", (database) => {
  it('leave out the claim that only creates a child, unless it lasts', async () => {
    const options = await database.create();
    const admin = await startAdmin({ database: options });
    const name = 'overlapping';
    await admin.tasks.scheduleTask(name, YEARLY, { handler: 'occupy' }, { overlap: 'allow' });
    await admin.scheduler.runNow(name);
    const source = await connect(options);
    const claimedChild =
      'SELECT 1 FROM scheduler_task WHERE parent IS NOT NULL AND claim IS NOT NULL';
    await waitFor(async () => (await source.query(claimedChild)).length > 0);

    // A real claim of this kind lasts for one statement, which is too short to look at.
    const now = Date.now();
    const claimAt = (time: number) =>
      source.query(`UPDATE scheduler_task SET claim = 'parent', claimed_by = 'node-2', due_at = NULL,
        claimed_at = ${time}, requested_at = ${time}, lease_until = ${now + 600_000}
        WHERE name = '${name}'`);
    const shown = async () => {
      const [listed] = (await admin.get('?kind=stored&recentRuns=5')).items;
      const to = new Date(now + 120_000).toISOString();
      const lists = [
        [(await admin.get(`/${name}`)).running],
        (await admin.get('/-/runs')).items,
        listed.recentRuns,
        (await admin.get(`/-/timeline?to=${to}`)).lanes,
      ];
      return lists.map((list) =>
        list
          .map(({ node }) => node)
          .sort()
          .join(' '),
      );
    };
    await claimAt(now + 60_000);
    expect(await shown()).toEqual(Array(4).fill('node-1'));
    await claimAt(now - 10_000);
    expect(await shown()).toEqual(['node-2', ...Array(3).fill('node-1 node-2')]);
  });
});
