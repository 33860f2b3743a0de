// What a locked table, a failover or a new password may not cost.
import { OWN_CONNECTIONS, POOL_SIZE } from '../workload.js';
import { type Case, describe, endedClaims, pairs, type Rule } from './evidence.js';

/** The nodes live through these faults, so each tick that one of them claims meanwhile comes to its handler. */
export const noTickLost: Rule = function* (task, { faults, until }) {
  if (!task.job) return;
  for (const claim of endedClaims(task)) {
    if (claim.status !== 'lost' || claim.tick > until) continue;
    if (task.runs.some(({ tick }) => tick === claim.tick)) continue;
    const fault = faults.find(
      ({ keepsTicks, from, at }) => keepsTicks && from <= claim.startedAt && claim.startedAt <= at,
    );
    if (fault) yield `${describe(claim)} was claimed during ${fault.kind}, and never ran`;
  }
};

/** However long a table is locked, the server has no more connections of a node than its two pools hold. */
export function* connectionsAreBounded({ connections }: Case): Iterable<string> {
  // The server may list a connection that has just closed beside its replacement, so two counts must agree.
  const excesses = pairs(connections).filter((counts) =>
    counts.every(({ count, nodes }) => count > nodes * (POOL_SIZE + OWN_CONNECTIONS)),
  );
  const [worst] = excesses.flat().sort((a, b) => b.count - a.count);
  if (worst) yield `${worst.nodes} nodes had ${worst.count} connections while a table was locked`;
}
