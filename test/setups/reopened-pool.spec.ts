import { dueNow, startNode } from '../engine/node.js';
import { describeEachDatabase } from '../support/databases.js';
import { waitFor } from '../support/wait.js';

describeEachDatabase(
  'an app that reopens its DataSource',
  (database) => {
    it('gets an answer to the calls that were about to get a connection, and to later ones', async () => {
      const options = { ...(await database.create()), poolSize: 3 };
      const { tasks, dataSource } = await startNode(options, { runTasks: false });
      // The DataSource closes in the turn of the event loop in which the first call asks for a connection.
      const createQueryRunner = dataSource.createQueryRunner.bind(dataSource);
      let closing;
      dataSource.createQueryRunner = (mode) => {
        closing ??= Promise.resolve().then(() => dataSource.destroy());
        return createQueryRunner(mode);
      };
      let answers = 0;
      for (const name of ['a', 'b']) {
        void Promise.allSettled([tasks.schedule(dueNow(name, 'work'))]).then(() => answers++);
      }
      await waitFor(() => closing?.then(() => true));
      await dataSource.initialize();

      await waitFor(() => answers === 2, 'both calls to be answered', 10_000);
      await tasks.schedule(dueNow('later', 'work'));
      expect(await tasks.activeNames()).toContain('later');
    });
  },
  ['postgres', 'mariadb', 'mysql'],
);
