// The reply to a claim. The driver takes longer to parse a row than a node takes to run its task, so the
// reply is JSON, with one list for each column.
import type { ClaimedTask } from '../../task/task.js';
import { compile, readTask, TASK_COLUMNS } from '../columns.js';
import type { Row } from '../connection.js';
import { raw } from '../sql.js';
import type { ClaimRequest } from '../store.js';

type Lists = readonly (readonly unknown[])[];

/** The columns that the claim sets to the same value in all its rows. The node knows these values. */
const KNOWN = [
  'revision',
  'claim',
  'claimed_by',
  'claimed_at',
  'lease_until',
  'due_at',
  'parked_at',
] as const;
/** The columns that statements only filter on. */
const UNREAD = ['queue', 'paused', 'limit_key'];
const LISTED = ['name', ...TASK_COLUMNS.map(({ name }) => name)].filter(
  (name) => ![...KNOWN, ...UNREAD].includes(name),
);

/** What the claim's UPDATE returns, from the alias `t`. */
export const CLAIMED_COLUMNS = raw(LISTED.map((name) => `t.${name}`).join(', '));

/** The aggregate of `CLAIMED_COLUMNS`. As text, it is safe from any parser that the app has given the driver. */
export const LISTS = raw(
  `json_build_array(${LISTED.map((name) => `array_agg(${name})`).join(', ')})::text`,
);

/** The GROUP BY of `LISTS`. A row with a long payload or checkpoints gets a group of its own, so that no list outgrows a string. */
export const BY_PAYLOAD_SIZE = raw(
  'CASE WHEN octet_length(payload) > 8192 OR checkpoints IS NOT NULL THEN name END',
);

const rowAt = compile<(lists: Lists, index: number, known: Row) => Row>(`(lists, index, known) => ({
  ${LISTED.map((name, column) => `${name}: lists[${column}][index]`).join(', ')},
  ${KNOWN.map((name) => `${name}: known.${name}`).join(', ')}
})`);

/** Converts the groups of a reply, whose column `lists` is `LISTS`. */
export function readClaimed(
  groups: readonly Row[],
  { token, node, leaseMs }: ClaimRequest,
  claimedAt: number,
): ClaimedTask[] {
  const known: Record<(typeof KNOWN)[number], unknown> = {
    revision: token,
    claim: token,
    claimed_by: node,
    claimed_at: claimedAt,
    lease_until: claimedAt + leaseMs,
    due_at: null,
    parked_at: null,
  };
  return groups.flatMap((group) => {
    const lists = JSON.parse(group.lists as string) as Lists;
    return lists[0]!.map((_name, index) => readTask(rowAt(lists, index, known)) as ClaimedTask);
  });
}
