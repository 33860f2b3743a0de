import { InvalidTaskError } from '../../lib/support/errors.js';
import { onCleanup } from '../support/cleanup.js';
import { describeOwnServers } from '../support/own-server.js';
import { dueNow, recorded, startNode } from '../engine/node.js';

const PACKET = 1024 * 1024;
const range = (length: number) => Array.from({ length }, (_, index) => index);

const LONG_ERROR = range(6).reduce<Error | undefined>(
  (cause) => Object.assign(new Error('한'.repeat(2000), { cause }), { stack: '한'.repeat(8000) }),
  undefined,
);

describeOwnServers(
  'a max_allowed_packet of 1 MiB',
  ['mariadb', 'mysql'],
  { settings: { max_allowed_packet: PACKET } },
  (server) => {
    it('takes many tasks at once, and their replacements', async () => {
      const node = await startNode(await server().create(), { runTasks: false });
      const entries = (text: string) =>
        range(600).map((index) => ({
          name: `${'😀'.repeat(250)} ${index}`,
          when: { delay: '1h' },
          work: { handler: '😀'.repeat(200), payload: text.repeat(1000) },
        }));

      expect(new Set(await node.tasks.scheduleMany(entries('한')))).toEqual(new Set(['created']));
      expect(new Set(await node.tasks.scheduleMany(entries("'")))).toEqual(new Set(['replaced']));
      expect(await node.inspector.getTask(entries('')[599].name)).toMatchObject({
        payload: "'".repeat(1000),
      });
    });

    it('takes the long errors of runs that end together', async () => {
      const node = await startNode(await server().create(), {
        handlers: [{ name: 'work', policy: {}, run: () => Promise.reject(LONG_ERROR) }],
      });
      await node.tasks.scheduleMany(range(10).map((index) => dueNow(`task ${index}`)));

      const runs = await recorded(node, { status: 'failed' }, 10);
      expect(runs[9].error?.cause?.stack).toHaveLength(8000);
    });

    it('refuses a task that cannot fit, and runs the largest that it accepts', async () => {
      const lengths: number[] = [];
      const node = await startNode(await server().create(), {
        handlers: [{ name: 'work', policy: {}, run: (it) => lengths.push((it as string).length) }],
      });
      const entry = (name: string, length: number) => ({
        name,
        when: { fixedRate: '1h' },
        work: { handler: 'work', payload: "'".repeat(length) },
      });
      const refusal = node.tasks.scheduleMany([entry('small', 1), entry('large', 600_000)]);
      await expect(refusal).rejects.toThrow(InvalidTaskError);
      await expect(refusal).rejects.toThrow(
        /"large" at index 1: .*600002 bytes.*max_allowed_packet is 1048576/,
      );
      expect(await node.tasks.activeNames()).toEqual([]);

      let length = PACKET / 2;
      const isAccepted = () =>
        node.tasks.schedule(entry('largest', length), { overlap: 'allow' }).catch((error) => {
          expect(error).toBeInstanceOf(InvalidTaskError);
        });
      while (!(await isAccepted())) length -= 100;
      await node.runAndWait('largest');

      expect(length).toBeGreaterThan(500_000);
      expect(new Set(lengths)).toEqual(new Set([length]));
    });

    it('shortens an error that a still smaller setting has no room for, and splits lists of names', async () => {
      await server().administer('SET GLOBAL max_allowed_packet = 65536');
      onCleanup(() => server().administer(`SET GLOBAL max_allowed_packet = ${PACKET}`));
      const node = await startNode(await server().create(), {
        handlers: [{ name: 'work', policy: {}, run: () => Promise.reject(LONG_ERROR) }],
      });
      await node.tasks.scheduleMany(
        range(100).map((index) => dueNow(`${'😀'.repeat(250)} ${index}`)),
      );

      const [{ error }] = await recorded(node, { status: 'failed' }, 100);
      expect(error).toEqual({ name: 'Error', message: LONG_ERROR?.message });
      expect(await node.controls.cancelFailed()).toBe(100);
    });
  },
);
