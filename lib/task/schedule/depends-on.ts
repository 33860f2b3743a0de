import { show } from '../../support/show.js';
import { checkName } from '../../support/validation.js';
import type { ScheduleKind } from './kind.js';

const LIST = new Intl.ListFormat('en');

/** Ticks when all the named tasks have succeeded. `scheduleDependant` sets each tick. */
export const dependsOn: ScheduleKind<{ type: 'dependsOn'; names: string[] }> = {
  firstTick: () => null,
  parse(given) {
    const names = [given.dependsOn].flat().map((name) => checkName(name, 'name in dependsOn'));
    if (names.length === 0) throw new Error('dependsOn must name at least one task');
    return { type: 'dependsOn', names: [...new Set(names)].sort() };
  },
  summarize: ({ names }) => `after ${names.map(show).join(', ')}`,
  describe: ({ type, names }) => ({
    type,
    description: `After ${LIST.format(names)}`,
    dependsOn: names,
  }),
};
