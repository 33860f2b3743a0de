// Dumps a cluster with a row of every kind, for a new stored format. A dump is never written again.
//   node scripts/run-typescript.js test/store/write-dumps.ts <folder>
// It needs the servers' URLs, pg_dump, mariadb-dump and sqlite3.
import 'reflect-metadata';
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { DataSourceOptions } from 'typeorm';
import { dueNow, startNode } from '../engine/node.js';
import { gate, HOUR, job, MINUTE, START, succeed } from '../monitoring/manual-cluster.js';
import { cleanUp } from '../support/cleanup.js';
import { databases } from '../support/databases.js';
import { fillBilling } from './billing-rows.js';
import { openLockTable } from './open-store.js';

function decline(): never {
  const cause = Object.assign(new TypeError('no card'), { stack: 'TypeError: no card' });
  throw Object.assign(new Error('declined', { cause }), { stack: 'Error: declined' });
}

async function fill(options: DataSourceOptions): Promise<void> {
  let now = START;
  const clock = () => now;
  const held = gate();
  const node = await startNode(options, {
    clock,
    nodeId: 'old-node',
    timeZone: 'UTC',
    pools: { batch: 1 },
    jobs: [
      job('minutely'),
      job('overridden', { cron: '0 9 * * *', timeZone: 'Asia/Seoul' }),
      job('paused', { fixedDelay: HOUR, initialDelay: HOUR }),
      job('dependant', { dependsOn: ['minutely'] }),
      job('overlapping', { fixedRate: '1d' }, held.run, { overlap: 'allow', recover: true }),
    ],
    handlers: [
      { name: 'work', run: succeed },
      { name: 'decline', run: decline },
      { name: 'hold', run: held.run },
    ],
  });
  const { tasks, controls } = node;
  const work = { handler: 'work', payload: { order: '주문 😀', note: `"it's" \\` } };
  await tasks.schedule({ name: 'waiting', when: new Date(START + HOUR), work }, { pool: 'batch' });
  await tasks.schedule({ name: 'done', when: new Date(START), work });
  await tasks.schedule({
    name: 'tenant',
    when: { cron: '0 6 * * *', timeZone: 'Europe/Berlin' },
    work,
  });
  await tasks.schedule({ name: 'function', when: '0 0 1 * *', work: succeed });
  await tasks.schedule(dueNow('retrying', 'decline', 1), { retry: { attempts: 3, delay: HOUR } });
  await tasks.scheduleMany([dueNow('failed', 'decline', 2), dueNow('running', 'hold', 3)]);
  await tasks.scheduleMany([dueNow('cancelled', 'hold', 4), dueNow('replaced', 'hold', 5)]);
  await controls.updateSchedule('overridden', { cronExpression: '30 10 * * *' });
  await controls.pause('paused');

  now += 10 * MINUTE;
  for (const name of ['done', 'retrying', 'failed', 'minutely']) await node.runNext(name);
  for (const name of ['running', 'cancelled', 'replaced', 'overlapping'])
    await held.start(node, name);
  await tasks.cancel('cancelled');
  await tasks.schedule({ ...dueNow('replaced', 'work', 6), when: new Date(START + HOUR) });
  // Under a manual clock a node would stay live for ever.
  await node.dataSource.query(`UPDATE scheduler_node SET expires_at = ${now + MINUTE}`);
  await (await openLockTable(options, clock)).acquire({ name: 'payout', owner: 'old-node' }, HOUR);
}

function dump({ type, host, port, username, database }: Record<string, string>): string {
  const run = (program: string, ...values: string[]) => String(execFileSync(program, values));
  if (type === 'better-sqlite3') return run('sqlite3', database, '.dump');
  if (type === 'postgres') {
    const url = `postgres://${username}@${host}:${port}/${database}`;
    // Without comments, psql's own commands and the session's settings.
    return run('pg_dump', '--no-owner', '--inserts', url)
      .replace(/^(--|\\|SET |SELECT pg_catalog.set_config).*\n/gm, '')
      .replace(/^\n+/gm, '');
  }
  const flags = ['--compact', '--skip-extended-insert', '--default-character-set=utf8mb4'];
  return (
    run('mariadb-dump', `-h${host}`, `-P${port}`, `-u${username}`, ...flags, database)
      .replace(/^\/\*.*\n/gm, '')
      // Without the session's settings, the server refuses a value for the generated last column.
      .replace(/^(INSERT INTO `scheduler_run` .*),[^,]+\);$/gm, '$1,DEFAULT);')
  );
}

async function main(folder: string): Promise<void> {
  mkdirSync(folder, { recursive: true });
  for (const database of databases) {
    const options = await database.create();
    await fill(options);
    await fillBilling(options);
    const file = join(folder, `${database.name}.sql`);
    writeFileSync(file, dump(options as unknown as Record<string, string>), { flag: 'wx' });
  }
}

void main(process.argv[2]).finally(cleanUp);
