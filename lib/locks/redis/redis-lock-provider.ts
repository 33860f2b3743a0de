import { show } from '../../support/show.js';
import { checkKeys, checkName } from '../../support/validation.js';
import { checkingLock } from '../errors.js';
import type { LockClaim, LockExtension, LockProvider } from '../lock-provider.js';
import { type IoRedisClient, type NodeRedisClient, sendScript } from './clients.js';
import { ACQUIRE, EXTEND, EXTEND_MANY, PROBE, RELEASE } from './scripts.js';

/** A lock's key is `<keyPrefix>:<environment>:<name>`, as in ShedLock. */
export interface RedisLockOptions {
  /** Default `'job-lock'`. */
  keyPrefix?: string;
  /** Default `'default'`. */
  environment?: string;
}

/** Keeps locks in Redis under ShedLock's keys. The app connects and closes the client. */
export class RedisLockProvider implements LockProvider {
  private readonly prefix: string;
  /** The key of the last fencing token. It is outside `prefix`, so no lock's key can equal it. */
  private readonly counter: string;
  private canUseCounter = true;

  constructor(
    private readonly client: IoRedisClient | NodeRedisClient,
    options: RedisLockOptions = {},
  ) {
    const { keyPrefix, environment } = checkingLock('RedisLockProvider', () => {
      if (typeof (client as Partial<NodeRedisClient> | undefined)?.eval !== 'function') {
        const given = typeof client === 'string' ? 'a string' : show(client?.constructor?.name);
        throw new Error(`it needs an ioredis or node-redis client, got ${given}`);
      }
      const given = checkKeys(options, ['keyPrefix', 'environment'], 'the options');
      return {
        keyPrefix: checkName(given.keyPrefix ?? 'job-lock', 'keyPrefix'),
        environment: checkName(given.environment ?? 'default', 'environment'),
      };
    });
    this.prefix = `${keyPrefix}:${environment}:`;
    this.counter = `${keyPrefix}-fencing-token:${environment}`;
  }

  async acquire(claim: LockClaim, ttl: number): Promise<number | null> {
    if (this.canUseCounter) {
      try {
        return (await this.run(ACQUIRE, claim, ttl, this.counter)) || null;
      } catch (error) {
        // A cluster refuses a script whose keys lie in two slots. Tokens then follow the clock.
        if (this.canUseCounter && !(await this.isApartFromCounter(claim))) throw error;
        this.canUseCounter = false;
      }
    }
    return (await this.run(ACQUIRE, claim, ttl)) || null;
  }

  async extend(claim: LockClaim, ttl: number): Promise<boolean> {
    return (await this.run(EXTEND, claim, ttl)) === 1;
  }

  async extendMany(extensions: readonly LockExtension[]): Promise<boolean[]> {
    // In a cluster the keys lie in many slots, so each lock is left to `extend`.
    if (!this.canUseCounter) return [];
    const keys = extensions.map(({ claim }) => this.prefix + claim.name);
    const values = extensions.flatMap(({ claim, ttl }) => [claim.owner, String(ttl)]);
    // The server may have been sharded since the last acquire. Any other failure, `extend` reports.
    const digits = await this.evaluate(EXTEND_MANY, keys, values).catch(() => '');
    return Array.from(digits, (digit) => digit === '1');
  }

  async release(claim: LockClaim, keepFor: number): Promise<boolean> {
    return (await this.run(RELEASE, claim, keepFor)) === 1;
  }

  /**
   * Whether the server accepts the lock's key and the counter's, but not both in one script. Clusters and
   * their proxies word that refusal in many ways, and a proxy may not say that it is a cluster. The pair
   * is tried between the other two, so that an outage which begins or ends meanwhile does not pass for a refusal.
   */
  private async isApartFromCounter({ name }: LockClaim): Promise<boolean> {
    const accepts = (...keys: string[]): Promise<boolean> =>
      this.evaluate(PROBE, keys, []).then(Boolean, () => false);
    const key = this.prefix + name;
    return (await accepts(key)) && !(await accepts(key, this.counter)) && accepts(this.counter);
  }

  private async run(
    script: string,
    { name, owner }: LockClaim,
    time: number,
    ...otherKeys: string[]
  ): Promise<number> {
    const keys = [this.prefix + name, ...otherKeys];
    return Number(await this.evaluate(script, keys, [owner, String(time)]));
  }

  private async evaluate(script: string, keys: string[], values: string[]): Promise<string> {
    const reply = await sendScript(this.client, script, keys, values);
    // Either client can be set to return numbers as strings.
    if (!/^\d+$/.test(String(reply))) throw new Error(`the Redis client gave ${show(reply)}`);
    return String(reply);
  }
}
