import { once } from 'node:events';
import { connect as dial, createServer } from 'node:net';
import { onCleanup } from './cleanup.js';
import { connect, describeEachDatabase } from './databases.js';
import { FaultProxy, throughProxy } from './proxy.js';
import { waitFor } from './wait.js';

describe('the proxy', () => {
  async function echoThroughProxy() {
    const server = createServer((socket) => socket.on('error', () => {}).pipe(socket));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onCleanup(() => server.close());
    const proxy = await FaultProxy.start({ host: '127.0.0.1', port: server.address().port });
    const open = () => {
      const client = { heard: '', socket: dial(proxy.port, '127.0.0.1') };
      client.socket.on('error', () => {}).on('data', (bytes) => (client.heard += bytes));
      return client;
    };
    const echo = async (client, text) => {
      client.socket.write(text);
      await waitFor(() => client.heard.endsWith(text));
    };
    return { proxy, open, echo };
  }

  it('refuses links until it is restored', async () => {
    const { proxy, open, echo } = await echoThroughProxy();
    const before = open();
    await echo(before, 'a');
    proxy.refuse();
    const during = open();
    await waitFor(() => before.socket.destroyed && during.socket.destroyed);
    proxy.restore();
    await echo(open(), 'b');
  });

  it('delivers late after a silence, and never on an abandoned link', async () => {
    const { proxy, open, echo } = await echoThroughProxy();
    const abandoned = open();
    await echo(abandoned, 'a');
    proxy.abandon();
    const silenced = open();
    await echo(silenced, 'a');
    proxy.silence();
    abandoned.socket.write('b');
    await new Promise((resolve) => silenced.socket.write('b', resolve));
    proxy.restore();
    await echo(silenced, 'c');
    expect([abandoned.heard, silenced.heard]).toEqual(['a', 'abc']);
    expect(abandoned.socket.destroyed).toBe(false);
  });
});

describeEachDatabase(
  'the proxy',
  (database) => {
    it('loses the reply to a write that has taken effect', async () => {
      const direct = await database.create();
      const { proxy, options } = await throughProxy(direct);
      const app = await connect(options);
      await app.query('CREATE TABLE note (id integer)');

      const alone = proxy.loseReply(/INSERT INTO note/);
      await expect(app.query('INSERT INTO note VALUES (1)')).rejects.toThrow();
      await alone;

      let inserted = false;
      const inTransaction = proxy.loseReply(/INSERT INTO note/);
      const work = app.transaction('READ COMMITTED', async (manager) => {
        await manager.query('INSERT INTO note VALUES (2)');
        inserted = true;
      });
      await expect(work).rejects.toThrow();
      await inTransaction;

      expect(inserted).toBe(true);
      const notes = await (await connect(direct)).query('SELECT id FROM note ORDER BY id');
      expect(notes).toEqual([{ id: 1 }, { id: 2 }]);
    });

    it('makes the open links read-only once their transactions end, and no new link', async () => {
      const { proxy, options } = await throughProxy(await database.create());
      const before = await connect({ ...options, poolSize: 1 });
      await before.query('CREATE TABLE note (id integer)');
      await before.transaction(async (manager) => {
        proxy.demote(database.name === 'postgres' ? 'postgres' : 'mysql');
        await manager.query('INSERT INTO note VALUES (1)');
      });

      await expect(before.query('INSERT INTO note VALUES (2)')).rejects.toThrow(/read.only/i);
      await (await connect(options)).query('INSERT INTO note VALUES (3)');
      expect(await before.query('SELECT id FROM note ORDER BY id')).toEqual([{ id: 1 }, { id: 3 }]);
      expect(proxy.cutDemoted()).toEqual([[expect.stringContaining('VALUES (2)')]]);
    });
  },
  ['postgres', 'mariadb', 'mysql'],
);
