import { dueNow, recorded, startNode } from '../engine/node.js';
import { sqlite } from '../support/databases.js';

describe('an AggregateError', () => {
  const circular = new AggregateError([]);
  circular.errors.push(circular, new Error('end'));
  const numbered = Array.from({ length: 12 }, (_, n) => new Error(`${n}`));

  it.each([
    [new AggregateError([new Error('no route'), 'refused']), 'no route; refused'],
    [new AggregateError([new Error('no route')], 'All failed'), 'All failed: no route'],
    [new AggregateError(numbered), '0; 1; 2; 3; 4; 5; 6; 7; 8; 9; and 2 more'],
    [circular, 'end; end'],
  ])('shows its errors in history and the log: %#', async (error, message) => {
    const run = () => Promise.reject(error);
    const node = await startNode(await sqlite.create(), { handlers: [{ name: 'work', run }] });
    await node.tasks.schedule(dueNow('task'));

    expect(await recorded(node, {})).toMatchObject([
      { error: { name: 'AggregateError', message } },
    ]);
    expect(node.logs).toContain(`error: Task "task" failed: ${message}`);
  });
});
