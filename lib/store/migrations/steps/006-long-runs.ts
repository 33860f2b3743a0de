import { newColumn, newIndex, type Step } from './step.js';

/** The time from a record's start, or its first tick, until it was recorded. */
export const LENGTH = 'finished_at - COALESCE(started_at, scheduled_at)';

/** The greatest `LENGTH` in each class but the last, in ms. Class 0 holds the ordinary runs. */
export const LENGTH_LIMITS = [60_000, 600_000, 6_000_000, 60_000_000] as const;

/** Whether a record is in a class above 0. A statement must repeat this to use the partial index. */
export const IS_LONG = `${LENGTH} > ${LENGTH_LIMITS[0]}`;

/** A record's class. */
export const LENGTH_CLASS = `(CASE ${LENGTH_LIMITS.map(
  (limit, index) => `WHEN ${LENGTH} <= ${limit} THEN ${index}`,
).join(' ')} ELSE ${LENGTH_LIMITS.length} END)`;

/**
 * Adds the index that finds the runs which began before a time and ended long after it. The database
 * derives its entries, so it also covers the records that nodes of older releases write.
 */
export const longRuns: Step = {
  number: 6,
  name: 'AddLongRunIndex',
  additions: (target) => {
    const { run } = target.tables;
    if (!target.ddl.lacksExpressionIndexes) {
      const columns = `namespace, ${LENGTH_CLASS}, finished_at`;
      return [newIndex(target, run, 'run_long', { columns, where: IS_LONG })];
    }
    // Without partial indexes the ordinary runs get an entry too, so it files them under their node.
    const key = `CASE WHEN ${IS_LONG} THEN -${LENGTH_CLASS} ELSE CRC32(node) END`;
    // An invisible column stays out of `INSERT … SELECT *`, which would fail on a generated one.
    const invisible = target.product.name === 'MariaDB' ? 'INVISIBLE' : '/*!80023 INVISIBLE */';
    return [
      newColumn(target, run, 'class_or_node', `bigint AS (${key}) VIRTUAL ${invisible}`),
      newIndex(target, run, 'run_long', { columns: 'namespace, class_or_node, finished_at' }),
    ];
  },
};
