import { sqlite } from '../support/databases.js';
import { startProcess, type TestProcess } from '../support/processes.js';

const METHODS = ['cron', 'interval', 'timeout', 'scheduled', 'handler', 'configureTasks'];
const locked = ['posted', 'posted'];

describe('a lazily loaded module', () => {
  let app: TestProcess;
  beforeAll(async () => {
    app = startProcess('test/setups/fixtures/lazy-app.ts', await sqlite.create());
  });

  it.each(['in a factory', 'in onModuleInit', 'in onApplicationBootstrap'])(
    'runs its jobs, handlers and locks if it is loaded %s',
    async (moment) => {
      const errors = { logged: [], emitted: [] };
      expect(await app.request('load', moment)).toEqual({ ran: 6, locked, ...errors });
    },
  );

  it.each(['after the boot', 'across the start'])(
    'has working locks, and an error for each job and handler, if it is loaded %s',
    async (moment) => {
      const named = METHODS.map((method) =>
        expect.stringMatching(`Reports.${method} in ReportsModule .* Import ReportsModule`),
      );
      const errors = { logged: named, emitted: named };
      expect(await app.request('load', moment)).toEqual({ ran: 0, locked, ...errors });
    },
  );

  it('starts no second node if it imports the scheduler too', async () => {
    const logged = [expect.stringMatching('Cleaner.clean in LibraryModule')];
    expect(await app.request('loadLibrary')).toEqual({ nodes: 1, logged, isRunning: false });
  });

  it('has an error for each job if it brings the scheduler with it', async () => {
    expect(await app.request('loadScheduler')).toEqual([
      expect.stringMatching('Cleaner.clean in SchedulingModule .* in the root module'),
    ]);
  });
});
