// Follows the README: starts its first example twice, and ends the process that printed a tick.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { it } from 'node:test';
import { databases, using } from './databases.js';
import { until } from './until.js';

void it('runs each tick in one process, and goes on in the other after SIGTERM', async (test) => {
  assert.doesNotMatch(readFileSync('readme/main.ts', 'utf8'), /enableShutdownHooks/);
  const database = await databases.postgres!();
  const env = { ...process.env, DATABASE_URL: database.url, PORT: '0' };
  const printed: number[] = [];
  let started = 0;
  const nodes = [1, 2].map(() => {
    const child = spawn(process.execPath, ['dist/readme/main.js'], {
      env,
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    createInterface(child.stdout).on('line', (line) => {
      if (line.includes('successfully started')) started++;
      if (line === `Process ${child.pid} has this tick`) printed.push(child.pid!);
    });
    return { child, closed: once(child, 'close') };
  });
  test.after(async () => {
    for (const { child } of nodes) child.kill('SIGKILL');
    await database.drop();
  });

  await until(() => started === 2 && printed.length > 0);
  if (nodes[0]!.child.pid !== printed.at(-1)) nodes.reverse();
  for (const { child, closed } of nodes) {
    await until(() => printed.at(-1) === child.pid);
    child.kill('SIGTERM');
    assert.deepEqual(await closed, [null, 'SIGTERM']);
  }

  await using(database.options, async (dataSource) => {
    const runs = await dataSource.query<{ scheduled_at: string }[]>(
      "SELECT scheduled_at FROM scheduler_run WHERE status = 'succeeded'",
    );
    assert.equal(new Set(runs.map((run) => run.scheduled_at)).size, printed.length);
    assert.deepEqual(await dataSource.query('SELECT * FROM scheduler_node'), []);
  });
});
