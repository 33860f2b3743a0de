import { BaseEntity, Column, type DataSource, Entity, PrimaryColumn } from 'typeorm';
import type { TaskPolicy } from '../../lib/task/policy.js';
import type { TaskRun } from '../../lib/task/task-run.js';
import { dueNow, type NodeOptions, recorded, startNode } from '../engine/node.js';
import type { TestDatabase } from '../support/databases.js';

export const SERVERS = ['postgres', 'mariadb', 'mysql'] as const;

@Entity('entry')
export class Entry extends BaseEntity {
  @PrimaryColumn({ type: 'varchar', length: 40 })
  id!: string;

  @Column({ type: 'int', default: 0 })
  amount!: number;
}

/** Options for an empty database with the table of `Entry`. */
export async function withEntries(database: TestDatabase) {
  return { ...(await database.create()), entities: [Entry], synchronize: true };
}

/** Runs a statement on a connection of its own. */
export async function outside(dataSource: DataSource, statement: string): Promise<unknown> {
  const runner = dataSource.createQueryRunner();
  return runner.query(statement).finally(() => runner.release());
}

/** A node whose repository was made at boot, and a way to run any function as a transactional task. */
export async function openShop(database: TestDatabase, options: NodeOptions = {}, more = {}) {
  const works = new Map<string, (run: TaskRun) => unknown>();
  const run = (_: unknown, given: TaskRun) => works.get(given.name)!(given);
  const given = { ...(await withEntries(database)), ...more };
  const node = await startNode(given, { handlers: [{ name: 'work', run }], ...options });
  const { dataSource } = node;
  const entries = dataSource.getRepository(Entry);
  return {
    node,
    dataSource,
    entries,
    add: (id: string) => entries.insert({ id }),
    ids: async () => (await entries.find()).map(({ id }) => id).sort(),
    /** Gives the task's first `count` records. */
    async perform(work: (run: TaskRun) => unknown, policy: TaskPolicy = {}, count = 1) {
      const name = `task-${works.size}`;
      works.set(name, work);
      await node.tasks.schedule(dueNow(name), { transactional: true, ...policy });
      return recorded(node, { name }, count);
    },
  };
}

export const decline = (): Promise<never> => Promise.reject(new Error('declined'));
export const SUCCEEDED = [{ status: 'succeeded', error: null }];
export const DECLINED = [{ status: 'failed', error: { message: 'declined' } }];
