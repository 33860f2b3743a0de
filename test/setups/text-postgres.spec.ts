import { types } from 'pg';
import type { DataSourceOptions } from 'typeorm';
import { InvalidTaskError } from '../../lib/support/errors.js';
import { dueNow, startNode } from '../engine/node.js';
import { openLocks } from '../locks/stores.js';
import { describeOwnServers } from '../support/own-server.js';
import { clock, expectLocksIntact, expectTasksIntact, find, SYNTAX, UNICODE } from './texts.js';

describeOwnServers(
  'a database in another encoding',
  ['postgres'],
  { settings: { standard_conforming_strings: 'off', backslash_quote: 'off' } },
  (server) => {
    async function create(encoding: string): Promise<DataSourceOptions> {
      const options = await server().create();
      const database = `${options.database as string}_encoded`;
      await server().administer(
        `CREATE DATABASE ${database} ENCODING '${encoding}' LC_COLLATE 'C' LC_CTYPE 'C' TEMPLATE template0`,
      );
      return { ...options, database } as DataSourceOptions;
    }

    it.each([
      ['UTF8', UNICODE],
      ['SQL_ASCII', UNICODE],
      ['LATIN1', ['café', 'ÿÿ', '5 µs']],
      ['WIN1252', ['café', 'it’s', 'ÿ€']],
      ['WIN1251', ['привет']],
      ['EUC_JP', ['日本']],
    ])('keeps any payload and error, and the names that %s has', async (encoding, texts) => {
      const options = await create(encoding);
      await expectTasksIntact(options, [...SYNTAX, ...texts]);
      await expectLocksIntact(options, [...SYNTAX, ...texts]);
    });

    it("works with the app's parser for bigint", async () => {
      const getTypeParser = (oid: number) => (oid === 20 ? BigInt : types.getTypeParser(oid));
      const options = { ...(await create('UTF8')), extra: { types: { getTypeParser } } };
      await expectTasksIntact(options, SYNTAX);
      await expectLocksIntact(options, SYNTAX);
    });

    it("refuses a name that LATIN1 lacks, and leaves the caller's transaction usable", async () => {
      const node = await startNode(await create('LATIN1'), { clock });
      const refusal = new InvalidTaskError(
        `"it’s" cannot be stored: the database's encoding, LATIN1, has no "’"`,
      );
      await node.dataSource.transaction(async (manager) => {
        const many = [dueNow('other'), dueNow('it’s')];
        await expect(node.tasks.schedule(many[1], { manager })).rejects.toEqual(refusal);
        await expect(node.tasks.scheduleMany(many, { manager })).rejects.toEqual(refusal);
        await node.tasks.schedule(dueNow('Été'), { manager });
      });
      expect(await node.tasks.activeNames()).toEqual(['Été']);
      expect(await find(node, { search: 'éTÉ' })).toEqual(['Été']);
      expect(await find(node, { search: '’' })).toEqual([]);
      expect(await find(node, { prefix: '’' })).toEqual([]);
    });

    it.each([
      ['job', { jobs: [{ name: '日本', when: '0 9 * * *', run() {} }] }],
      ['handler', { handlers: [{ name: '日本', run() {} }] }],
      ['node', { nodeId: '日本' }],
    ])('does not boot with a name of a %s that LATIN1 lacks', async (_, options) => {
      await expect(startNode(await create('LATIN1'), options)).rejects.toThrow(
        `"日本" cannot be stored: the database's encoding, LATIN1, has no "日"`,
      );
    });

    it('stores the other added jobs beside one whose name LATIN1 lacks', async () => {
      const cronJobs = ['a', '日本'].map((name) => ({ name, when: '0 9 * * *', run() {} }));
      const node = await startNode(await create('LATIN1'), { clock, cronJobs });
      await node.refresh();
      expect(await find(node, {})).toEqual(['a']);
      expect(node.logs.filter((line) => line.startsWith('error'))).toEqual([
        expect.stringMatching(/"日本" from addCronJob.*LATIN1/),
      ]);
    });

    it('finds a prefix by the index in LATIN1', async () => {
      const node = await startNode({ ...(await create('LATIN1')), poolSize: 1 }, { clock });
      await node.tasks.scheduleMany(Array.from({ length: 2000 }, (_, n) => dueNow(`é ${n}`)));
      await node.dataSource.query('ANALYZE scheduler_task');
      const logQuery = jest.spyOn(node.dataSource.logger, 'logQuery');
      expect(await node.tasks.activeNames({ prefix: 'é 199' })).toHaveLength(11);
      const [text, values] = logQuery.mock.lastCall;
      const plan = await node.dataSource.query(`EXPLAIN ${text}`, values);
      expect(JSON.stringify(plan)).toMatch(/Index Cond: [^"]*>= 'é 199'/);
    });

    it("passes on the server's refusal of a name in a rarer encoding", async () => {
      const node = await startNode(await create('WIN1251'), { clock });
      const scheduling = node.tasks.schedule(dueNow('café'));
      await expect(scheduling).rejects.toThrow(InvalidTaskError);
      await expect(scheduling).rejects.toThrow(/name cannot be stored.*WIN1251/);
    });

    it('names the encoding when it refuses a lock', async () => {
      const { locks } = await openLocks({ database: await create('LATIN1') });
      await expect(locks.withLock('日本', () => {})).rejects.toThrow(/"日本".*LATIN1/);
    });

    it('refuses a name whose history SQL_ASCII could not store', async () => {
      const node = await startNode(await create('SQL_ASCII'), { clock });
      await expect(node.tasks.schedule(dueNow('é'.repeat(128)))).rejects.toThrow(
        /é" cannot be stored: it has 256 bytes.*SQL_ASCII/,
      );
      expect(await node.tasks.schedule(dueNow(`${'é'.repeat(127)}e`))).toBe('created');
    });
  },
);
