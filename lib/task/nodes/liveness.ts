import type { NodeState } from '../views.js';
import type { ClusterNode } from './cluster-node.js';

/** How long a dead node is still shown, and a lost run still needs attention. */
export const LATELY_MS = 3_600_000;

const HEARTBEATS_PER_LIFETIME = 3;
// A sound node's heartbeat is late by a slow statement or a busy event loop, at most.
const GRACE_MS = 1500;

/** Tells from a node's last heartbeat whether it lives. The node's own `lease` has set `expiresAt`. */
export function stateOfNode(seenAt: number, expiresAt: number, now: number): NodeState {
  if (expiresAt <= now) return 'dead';
  const nextHeartbeatAt = seenAt + (expiresAt - seenAt) / HEARTBEATS_PER_LIFETIME;
  return now > nextHeartbeatAt + GRACE_MS ? 'silent' : 'live';
}

/**
 * Whether it is a fault if the node's heartbeats end without a shutdown. A script may simply exit, and
 * a process that only `runDue` makes work may be frozen between the calls.
 */
export function isMeantToStay({ isGuest, callsRunDue, runsTasks }: ClusterNode): boolean {
  return !isGuest && (runsTasks || !callsRunDue);
}
