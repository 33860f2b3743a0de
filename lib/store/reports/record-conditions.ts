// What SQL derives from a record of history, whose alias is `r`.
import { ABORT_MESSAGE } from '../../task/abort.js';
import { IS_LONG, LENGTH_CLASS, LENGTH_LIMITS } from '../migrations/steps/006-long-runs.js';
import { raw, sql, type Sql } from '../sql.js';
import type { Store } from '../store.js';

/** When a run started, or the first of the ticks was due. A task that was lost unstarted has only an end. */
export const START = raw(
  "COALESCE(r.started_at, CASE WHEN r.status = 'lost' THEN r.finished_at ELSE r.scheduled_at END)",
);

/** When a run ended or was found lost, or the last of the ticks was due. It is not after `finished_at`. */
export const END = raw(`CASE WHEN r.started_at IS NOT NULL OR r.status = 'lost' THEN r.finished_at
  ELSE COALESCE(r.last_scheduled_at, r.scheduled_at) END`);

/** The node that ran it. For ticks that did not run, the column holds the node that recorded them. */
export const NODE = raw('CASE WHEN r.started_at IS NOT NULL THEN r.node END');

const ABORT_JSON = `"message":${JSON.stringify(ABORT_MESSAGE)}`;

/** `wasAborted` as 1 or 0. The first message in an error's JSON is its own, and later ones are its causes'. */
export function abortedFlag({ dialect }: Store): Sql {
  const start = sql`${raw(dialect.positionFunction)}(r.error, '"message":')`;
  const isAbort = sql`SUBSTR(r.error, ${start}, ${raw(`${ABORT_JSON.length}`)}) = ${raw(`'${ABORT_JSON}'`)}`;
  return sql`CASE WHEN r.status = 'failed' AND ${isAbort} THEN 1 ELSE 0 END`;
}

/** The key in the index `run_long` of one class of long runs. */
export function keyOfLengthClass({ dialect }: Store, lengthClass: number): Sql {
  return dialect.ddl.lacksExpressionIndexes
    ? sql`r.class_or_node = ${-lengthClass}`
    : raw(`${IS_LONG} AND ${LENGTH_CLASS} = ${lengthClass}`);
}

/** The keys in the index `run_long` that together have all of a node's runs, if the index has the ordinary ones. */
export function keysOfNode(store: Store, node: string): Sql[] | undefined {
  if (!store.dialect.ddl.lacksExpressionIndexes) return undefined;
  const long = LENGTH_LIMITS.map((_, index) => keyOfLengthClass(store, index + 1));
  return [sql`r.class_or_node = CRC32(${node})`, ...long];
}
