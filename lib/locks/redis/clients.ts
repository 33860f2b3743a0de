import { messageOf } from '../../support/errors.js';

/** The members of an ioredis `Redis` or `Cluster` that the provider needs. */
export interface IoRedisClient {
  readonly status: string;
  eval(script: string, keyCount: number, ...keysAndArguments: string[]): Promise<unknown>;
}

/** The members of a node-redis client, pool or cluster that the provider needs. */
export interface NodeRedisClient {
  eval(script: string, options: { keys: string[]; arguments: string[] }): Promise<unknown>;
}

type Client = IoRedisClient | NodeRedisClient;

interface NodeRedisPool {
  execute(work: (client: NodeRedisClient) => Promise<unknown>): Promise<unknown>;
}

interface IoRedisConnection {
  readonly options?: { retryStrategy?: ((attempt: number) => unknown) | null };
  disconnect(reconnect: boolean): void;
}

interface NodeRedisConnection {
  readonly isReady: boolean;
  disconnect(): Promise<void>;
  connect(): Promise<unknown>;
}

// The address may still lead to the replica, and each reconnect can fail the app's commands in flight.
const RECONNECT_PAUSE_MS = 5000;

const reconnectedAt = new WeakMap<Client, number>();

/** Runs a script with either library. It uses EVAL, not EVALSHA, so that a call is always one round trip. */
export async function sendScript(
  client: Client,
  script: string,
  keys: string[],
  values: string[],
): Promise<unknown> {
  if ('totalClients' in client && 'execute' in client) {
    // A pool hides which of its connections has to reconnect.
    return (client as NodeRedisPool).execute((one) => sendScript(one, script, keys, values));
  }
  try {
    return await ('status' in client
      ? client.eval(script, keys.length, ...keys, ...values)
      : client.eval(script, { keys, arguments: values }));
  } catch (error) {
    // Before Redis 7, the code is in the middle of a script's error.
    if (/\bREADONLY\b/.test(messageOf(error))) leaveReplica(client).catch(() => {});
    throw error;
  }
}

/**
 * A demoted primary keeps its connections open, and neither library looks the address up again by itself.
 * Cluster clients are left alone, as they follow a failover.
 */
async function leaveReplica(client: Client): Promise<void> {
  if (performance.now() - (reconnectedAt.get(client) ?? -Infinity) < RECONNECT_PAUSE_MS) return;
  reconnectedAt.set(client, performance.now());
  if ('status' in client) {
    const ioredis = client as IoRedisClient & IoRedisConnection;
    // A `Cluster` has no `retryStrategy`, and a client that does not retry would stay closed.
    const retries = typeof ioredis.options?.retryStrategy?.(1) === 'number';
    if (retries && client.status === 'ready') ioredis.disconnect(true);
  } else if ('isPubSubActive' in client) {
    // Only a client with one connection has that property.
    const nodeRedis = client as NodeRedisClient & Partial<NodeRedisConnection>;
    if (!nodeRedis.isReady) return;
    await nodeRedis.disconnect?.();
    await nodeRedis.connect?.();
  }
}
