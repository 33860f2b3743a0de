// What a locked table, a failover or a new password may not cost.
import { OWN_CONNECTIONS, POOL_SIZE } from '../workload.js';
import { type Case, describe, endedClaims, type Rule } from './evidence.js';

/** A private connection that has timed out stays on the server until its replacement has stopped it. */
const MOST_CONNECTIONS = POOL_SIZE + 2 * OWN_CONNECTIONS;
/** Statements that already wait for a connection may still get it after its first refusal. */
const MOST_REFUSALS = OWN_CONNECTIONS;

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

/** However long a table is locked, the nodes' connections do not pile up on the server. */
export function* connectionsAreBounded({ connections }: Case): Iterable<string> {
  const excesses = connections.filter(({ count, nodes }) => count > nodes * MOST_CONNECTIONS);
  const [worst] = excesses.sort((a, b) => b.count - a.count);
  if (worst) yield `${worst.nodes} nodes had ${worst.count} connections while a table was locked`;
}

/** A node stops using a connection to a demoted primary. Work can resume without that, when a retry happens on a new one. */
export function* staleConnectionsGo({ refusals }: Case): Iterable<string> {
  for (const { node, count } of refusals) {
    if (count > MOST_REFUSALS) yield `${node} sent ${count} writes on one read-only connection`;
  }
}
