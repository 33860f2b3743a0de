export type { IoRedisClient, NodeRedisClient } from './clients.js';
export { type RedisLockOptions, RedisLockProvider } from './redis-lock-provider.js';
