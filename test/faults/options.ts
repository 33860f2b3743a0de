import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';
import { type FaultKind, FAULTS } from './faults.js';
import { TARGET_NAMES, type TargetName } from './targets.js';

export const PARTS = ['faults', 'rows', 'mutants'] as const;
export type Part = (typeof PARTS)[number];
const KINDS = Object.keys(FAULTS) as FaultKind[];

export const USAGE = `Usage: npm run test:faults -- [options]
  --seed <text>      Decides the faults, their order and their lengths. Default: a new one
  --targets <list>   Of ${TARGET_NAMES.join(', ')}. Default: all
  --faults <count>   Faults for each target. Default: each kind once
  --kinds <list>     Of ${KINDS.join(', ')}. Default: all
  --parts <list>     Of faults, rows (1,000 transactional tasks), mutants (broken engines). Default: all
  --parallel <count> Targets at once. Default: 3`;

export interface Options {
  seed: string;
  targets: TargetName[];
  faults?: number;
  kinds: FaultKind[];
  parts: Part[];
  parallel: number;
  help: boolean;
}

export function parseOptions(args: string[]): Options {
  const text = { type: 'string' } as const;
  const { values } = parseArgs({
    args,
    options: {
      seed: text,
      targets: text,
      faults: text,
      kinds: text,
      parts: text,
      parallel: text,
      help: { type: 'boolean' },
    },
  });
  return {
    seed: values.seed?.trim() || String(randomInt(1e9)),
    targets: parseList('targets', values.targets, TARGET_NAMES),
    faults: parseCount('faults', values.faults),
    kinds: parseList('kinds', values.kinds, KINDS),
    parts: parseList('parts', values.parts, PARTS),
    parallel: parseCount('parallel', values.parallel) ?? 3,
    help: values.help ?? false,
  };
}

function parseList<T extends string>(
  option: string,
  value: string | undefined,
  choices: readonly T[],
): T[] {
  if (value === undefined) return [...choices];
  const names = value.split(',').map((name) => name.trim().toLowerCase() as T);
  const unknown = names.find((name) => !choices.includes(name));
  if (unknown === undefined) return [...new Set(names)];
  throw new Error(`--${option} names "${unknown}"; use ${choices.join(', ')}`);
}

function parseCount(option: string, value: string | undefined): number | undefined {
  if (value === undefined) return undefined;
  if (/^\s*[1-9]\d*\s*$/.test(value)) return Number(value);
  throw new Error(`--${option} must be a whole number above 0, got "${value}"`);
}
