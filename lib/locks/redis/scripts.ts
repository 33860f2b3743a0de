// In each script for one lock, KEYS[1] is the lock, ARGV[1] its owner and ARGV[2] a time in milliseconds.

/**
 * Returns the fencing token, or 0. The token is the server's time in microseconds, so it grows even if
 * all keys are lost. It also exceeds the last token, in KEYS[2], so it grows if the clock is set back.
 */
export const ACQUIRE = `
local holder = redis.call('GET', KEYS[1])
if holder and holder ~= ARGV[1] then return 0 end
local time = redis.call('TIME')
local token = time[1] * 1000000 + time[2]
if KEYS[2] then
  token = math.max(token, (redis.call('GET', KEYS[2]) or 0) + 1)
  redis.call('SET', KEYS[2], string.format('%.0f', token))
end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return token`;

/** Touches no key, so a server that answers can refuse it only for the keys that it is sent with. */
export const PROBE = 'return 1';

export const EXTEND = `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[2]) then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
return 1`;

/** Takes an owner and a time for each key, and returns a digit for each: 1 if extended, else 0. */
export const EXTEND_MANY = `
local extended = {}
for index, key in ipairs(KEYS) do
  local owner, ttl = ARGV[2 * index - 1], ARGV[2 * index]
  local isHeld = redis.pcall('GET', key) == owner
  if isHeld and redis.call('PTTL', key) < tonumber(ttl) then redis.call('PEXPIRE', key, ttl) end
  extended[index] = isHeld and '1' or '0'
end
return table.concat(extended)`;

/** A key that is kept for `lockAtLeastFor` gets a new value, so a late renewal cannot extend it. */
export const RELEASE = `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
if ARGV[2] == '0' then return redis.call('DEL', KEYS[1]) end
redis.call('SET', KEYS[1], ARGV[1] .. '/released', 'PX', ARGV[2])
return 1`;
