import type { DataSource, EntityManager, EntitySubscriberInterface, QueryRunner } from 'typeorm';
import type { OpenTransaction, TransactionWatcher } from '../../locks/transactions.js';
import { dataSourceOf } from '../../store/typeorm-internals/handles.js';

const RELEASE_POLL_MS = 100;

/** Apps in one process may share a DataSource, so a runner can have several. */
const watchers = new WeakMap<QueryRunner, TransactionWatcher[]>();

const subscriber: EntitySubscriberInterface = {
  beforeTransactionCommit({ queryRunner }) {
    for (const watcher of watchers.get(queryRunner) ?? []) watcher.beforeCommit();
  },
  // TypeORM reports a savepoint's end too, after which the transaction is still active.
  afterTransactionCommit: ({ queryRunner }) =>
    queryRunner.isTransactionActive ? undefined : end(queryRunner, true),
  afterTransactionRollback: ({ queryRunner }) =>
    queryRunner.isTransactionActive ? undefined : end(queryRunner, false),
};

/** The transaction that a manager has open, if any, watched through a TypeORM subscriber. */
export function transactionOf(manager: EntityManager | undefined): OpenTransaction | undefined {
  const runner = manager?.queryRunner;
  if (!manager || !runner?.isTransactionActive || runner.isReleased) return undefined;
  return { key: runner, manager, watch: (watcher) => watch(runner, watcher) };
}

function watch(runner: QueryRunner, watcher: TransactionWatcher): void {
  const { subscribers }: DataSource = dataSourceOf(runner);
  // First, so that no subscriber of the app's can throw before this one has heard of the end.
  if (!subscribers.includes(subscriber)) subscribers.unshift(subscriber);
  // No subscriber hears of a transaction whose connection broke. Its runner is just released.
  const poll = setInterval(() => {
    if (runner.isReleased) void end(runner, false);
  }, RELEASE_POLL_MS).unref();
  const polling: TransactionWatcher = {
    beforeCommit: () => watcher.beforeCommit(),
    afterEnd: (isCommitted) => (clearInterval(poll), watcher.afterEnd(isCommitted)),
  };
  watchers.set(runner, [...(watchers.get(runner) ?? []), polling]);
}

async function end(runner: QueryRunner, isCommitted: boolean): Promise<void> {
  const ended = watchers.get(runner) ?? [];
  watchers.delete(runner);
  await Promise.all(ended.map((watcher) => watcher.afterEnd(isCommitted)));
}
