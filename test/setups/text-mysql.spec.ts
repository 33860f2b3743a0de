import { join } from 'node:path';
import type { DataSourceOptions } from 'typeorm';
import { dueNow, runDueAt, startNode } from '../engine/node.js';
import { shedLockTable } from '../locks/stores.js';
import { openLockTable } from '../store/open-store.js';
import { onCleanup } from '../support/cleanup.js';
import { connect } from '../support/databases.js';
import { oldReleaseFolder } from '../support/old-release.js';
import { describeOwnServers } from '../support/own-server.js';
import {
  clock,
  expectLocksIntact,
  expectTasksIntact,
  find,
  PROSE,
  SYNTAX,
  UNICODE,
} from './texts.js';

const TEXTS = [...SYNTAX, ...UNICODE];

const MYSQL2 = {};
const MYSQL2_3_14 = { driver: require('mysql2-3.14'), connectorPackage: 'mysql2' };
const CLASSIC = { driver: require('mysql-classic'), connectorPackage: 'mysql' };

const ODD_MODES = {
  mysql: 'ANSI,NO_BACKSLASH_ESCAPES,HIGH_NOT_PRECEDENCE,PAD_CHAR_TO_FULL_LENGTH,TRADITIONAL',
  mariadb: 'ORACLE,NO_BACKSLASH_ESCAPES,HIGH_NOT_PRECEDENCE,EMPTY_STRING_IS_NULL,TRADITIONAL',
};

describeOwnServers(
  'a server whose default is latin1',
  ['mariadb', 'mysql'],
  { settings: { character_set_server: 'latin1', collation_server: 'latin1_swedish_ci' } },
  (server, name) => {
    /** An empty database, as `root` connects to it and with further options. */
    async function create(more: object = {}): Promise<[DataSourceOptions, DataSourceOptions]> {
      const plain = await server().create();
      return [{ ...plain, ...more } as DataSourceOptions, plain];
    }

    async function setGlobal(setting: string, value: string): Promise<void> {
      await server().administer(`SET GLOBAL ${setting} = '${value}'`);
      onCleanup(() => server().administer(`SET GLOBAL ${setting} = DEFAULT`));
    }

    async function expectIntact(more: object): Promise<void> {
      const [options, plain] = await create(more);
      await expectTasksIntact(options, TEXTS, plain);
      await expectLocksIntact(options, TEXTS, plain);
    }

    /** The `mysql` driver cannot log in to a current MySQL. */
    const each = (cases: [string, object, string?][]) =>
      it.each(cases.filter(([, more]) => name === 'mariadb' || more !== CLASSIC));

    each([
      ['mysql2 in latin1', { charset: 'latin1' }],
      ['mysql2 3.14 in 3-byte utf8', { ...MYSQL2_3_14, charset: 'utf8' }],
      ['the mysql driver', CLASSIC],
    ])('keeps texts intact with %s', (_, more) => expectIntact(more));

    it('keeps texts intact when init_connect sets latin1', async () => {
      // The server spares administrators its init_connect.
      await server().administer(
        "CREATE USER app@'%'",
        "CREATE USER app@'localhost'",
        "GRANT ALL ON `own%`.* TO app@'%', app@'localhost'",
      );
      await setGlobal('init_connect', 'SET NAMES latin1');
      await expectIntact({ username: 'app' });
    });

    each([
      ['mysql2', MYSQL2],
      ['mysql2 3.14', MYSQL2_3_14],
      ['the mysql driver', CLASSIC],
    ])('keeps texts intact under NO_BACKSLASH_ESCAPES and other modes with %s', async (_, more) => {
      await setGlobal('sql_mode', ODD_MODES[name]);
      await expectIntact(more);
    });

    it("keeps names apart in ShedLock's table", async () => {
      await setGlobal('sql_mode', ODD_MODES[name]);
      const [options, plain] = await create({ ...MYSQL2_3_14, charset: 'latin1' });
      await (await connect(plain)).query(shedLockTable(server()));
      await expectLocksIntact(options, TEXTS, plain, true);
    });

    each([
      ['mysql2', MYSQL2],
      ['the mysql driver', CLASSIC],
    ])("ignores the app's typeCast and queryFormat with %s", async (_, more) => {
      const typeCast = (field, next) => (field.type === 'BLOB' ? `cast ${field.string()}` : next());
      // As in the drivers' manual, this format knows no `?`.
      const queryFormat = (text, values) =>
        text.replace(/:(\w+)/g, (all, key) => (values && key in values ? values[key] : all));
      const extra = { typeCast, queryFormat, namedPlaceholders: true };
      await expectIntact({ ...more, extra, supportBigNumbers: false, bigNumberStrings: false });
    });

    it('extends a lock that has enough time left, without FOUND_ROWS', async () => {
      const [options] = await create({ flags: ['-FOUND_ROWS'] });
      const table = await openLockTable(options, clock);
      const claim = { name: 'lock', owner: 'owner' };
      await table.acquire(claim, 1000);
      expect(await table.extend(claim, 1000)).toBe(true);
      expect(await table.extend({ ...claim, owner: 'other' }, 1000)).toBe(false);
    });

    it("follows the app's SET NAMES, and never shows the app another character set", async () => {
      const [options] = await create({ poolSize: 1 });
      const node = await startNode(options, { clock });
      const client = await node.dataSource.transaction(async (manager) => {
        const entry = (index: number) => dueNow(`💥 ${index}`, 'work', PROSE);
        await node.tasks.scheduleMany([0, 1, 2].map(entry), { manager });
        await manager.query('SET NAMES latin1');
        let isDone = false;
        const calls = [0, 1, 2].map((index) => node.tasks.schedule(entry(index), { manager }));
        const results = Promise.all(calls).finally(() => (isDone = true));
        const seen = new Set();
        while (!isDone) seen.add((await manager.query('SELECT @@character_set_results r'))[0].r);
        expect(await results).toEqual(['unchanged', 'unchanged', 'unchanged']);
        expect([...seen]).toEqual(['latin1']);
        return manager.queryRunner.connect();
      });
      expect(await node.dataSource.query('SELECT @@character_set_results r')).toEqual([
        { r: 'latin1' },
      ]);
      expect(Object.hasOwn(client, 'query')).toBe(false);
    });

    it('finds names by the index on a latin1 connection', async () => {
      const [options] = await create({ charset: 'latin1', poolSize: 1 });
      const node = await startNode(options, { clock });
      await node.tasks.scheduleMany(Array.from({ length: 2000 }, (_, n) => dueNow(`💥 ${n}.`)));
      await node.dataSource.query('ANALYZE TABLE scheduler_task');
      const rowsRead = async () =>
        (await node.dataSource.query("SHOW SESSION STATUS LIKE 'Handler_read%'")).reduce(
          (sum, row) => sum + Number(row.Value),
          0,
        );
      const before = await rowsRead();
      expect(await node.tasks.activeNames({ prefix: '💥 199' })).toHaveLength(11);
      expect(await node.tasks.cancel('💥 1000.')).toBe(true);
      expect((await rowsRead()) - before).toBeLessThan(200);
    });

    it('searches names in any case on a latin1 connection', async () => {
      const [options] = await create({ charset: 'latin1' });
      const node = await startNode(options, { clock });
      await node.tasks.scheduleMany(['Été', 'Ete', 'ПРИВЕТ'].map((it) => dueNow(it)));
      expect(await find(node, { search: 'éTÉ' })).toEqual(['Été']);
      expect(await find(node, { search: 'привет' })).toEqual(['ПРИВЕТ']);
    });

    each([
      ['mysql2', MYSQL2, 'café'],
      ['the mysql driver', CLASSIC, 'café ’ 💥'],
    ])('opens what the oldest release stored through %s in latin1', async (_, more, text) => {
      const [options] = await create({ ...more, charset: 'latin1' });
      const { Engine } = require(join(oldReleaseFolder(), 'lib', 'engine', 'engine.js'));
      const logger = { log() {}, warn() {}, error() {} };
      const old = await Engine.open(await connect(options), {}, { logger, clock });
      onCleanup(() => old.close());
      await old.tasks.schedule(dueNow(`old ${text}`, text, text));

      const run = jest.fn();
      const node = await startNode(options, { clock, handlers: [{ name: text, run }] });
      expect(await node.tasks.schedule(dueNow(`old ${text}`, text, text))).toBe('unchanged');
      await node.tasks.schedule(dueNow(`new ${text}`, text, text));
      expect(await old.inspector.getTask(`new ${text}`)).toMatchObject({ payload: text });
      await runDueAt(node);
      expect(run.mock.calls.map(([payload]) => payload)).toEqual([text, text]);
    });
  },
);

// MySQL 8.3 removed this option.
describeOwnServers(
  "a server that ignores the client's character set",
  ['mariadb'],
  { settings: { character_set_server: 'latin1', character_set_client_handshake: 0 } },
  (server) => {
    it.each([
      ['mysql2', MYSQL2],
      ['the mysql driver', CLASSIC],
    ])('keeps texts intact with %s', async (_, more) => {
      const options = { ...(await server().create()), ...more } as DataSourceOptions;
      await expectTasksIntact(options, TEXTS);
    });
  },
);
