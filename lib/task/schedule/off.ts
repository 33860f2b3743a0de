import type { ScheduleKind } from './kind.js';

/** Never ticks. Users write `'-'` in place of any recurring schedule. */
export const off: ScheduleKind<{ type: 'off' }> = {
  firstTick: () => null,
  summarize: () => 'off',
  describe: () => ({ type: 'off', description: 'Off' }),
};
