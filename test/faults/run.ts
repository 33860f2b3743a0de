// The fault suite: npm run test:faults -- --help
import { cleanUp } from '../support/cleanup.js';
import { type FaultKind, faultsOf } from './faults.js';
import { type Mutant, MUTANTS, runMutant } from './mutants.js';
import { type Options, parseOptions, type Part, PARTS, USAGE } from './options.js';
import { Random } from './random.js';
import { Report } from './report.js';
import { locateTarget, type Target, type TargetName } from './targets.js';
import { ROW_COUNT, runFaults, runThousandRows } from './trials.js';

/** A longer run is made of several trials, each on a new database. */
const FAULTS_PER_TRIAL = 40;
/** Every wait has its own limit. This one is for what no one foresaw. */
const TIME_LIMIT_MS = { base: 10 * 60_000, perFault: 30_000 };

const report = new Report();

/** Every kind comes up once before any comes up again. */
function planFaults(target: Target, options: Options, random: Random): FaultKind[] {
  const kinds = faultsOf(target).filter((kind) => options.kinds.includes(kind));
  const count = kinds.length === 0 ? 0 : (options.faults ?? kinds.length);
  const plan: FaultKind[] = [];
  while (plan.length < count) plan.push(...random.shuffle(kinds));
  return plan.slice(0, count);
}

async function tryFaults(target: Target, options: Options, random: Random): Promise<void> {
  const plan = planFaults(target, options, random.fork('plan'));
  if (plan.length === 0) report.fail(target.name, 'it can have none of these kinds of fault');
  for (let first = 0; first < plan.length; first += FAULTS_PER_TRIAL) {
    const kinds = plan.slice(first, first + FAULTS_PER_TRIAL);
    const result = await runFaults({ target, random: random.fork(first) }, kinds);
    report.trial(target.name, `faults ${first + 1} to ${first + kinds.length}`, result);
    report.add(target.name, result);
  }
}

async function tryRows(target: Target, random: Random): Promise<void> {
  const result = await runThousandRows({ target, random });
  const { ledger = [], history = [] } = result.evidence ?? {};
  const lost = history.filter(({ status }) => status === 'lost').length;
  const title = `${ROW_COUNT} tasks, 3 kills, ${lost} runs lost, ${ledger.length} rows`;
  report.trial(target.name, title, result);
}

/** The mutants are dealt out to the targets, and to SQLite only if there is no other. */
function mutantsOf(target: TargetName, options: Options): Mutant[] {
  const servers = options.targets.filter((name) => name !== 'sqlite');
  const hosts = servers.length > 0 ? servers : options.targets;
  return MUTANTS.filter((_, index) => hosts[index % hosts.length] === target);
}

async function tryMutants(target: Target, options: Options, random: Random): Promise<void> {
  for (const mutant of mutantsOf(target.name, options)) {
    const title = `an engine without ${mutant.without}`;
    if (mutant.needsServer && !target.server) {
      report.say(target.name, `${title} is left out, as it needs a server`);
      continue;
    }
    const { caught, ...result } = await runMutant(mutant, target, random.fork(mutant.rule));
    if (caught) report.say(target.name, `${title} is caught: [${caught.rule}] ${caught.message}`);
    else report.fail(target.name, `${title} was not caught as ${mutant.rule}`, result);
  }
}

/** Each part on each target, with a server of its own. The short parts come last, to fill lanes that would be idle. */
function planTargets(options: Options) {
  const targets = options.targets.map((name) => ({ name, start: locateTarget(name) }));
  return PARTS.filter((part) => options.parts.includes(part)).flatMap((part) =>
    targets
      .filter(({ name }) => part !== 'mutants' || mutantsOf(name, options).length > 0)
      .map((target) => ({ ...target, part })),
  );
}

async function tryPart(part: Part, start: () => Promise<Target>, options: Options): Promise<void> {
  const target = await start();
  const random = new Random(options.seed).fork(target.name);
  report.say(target.name, `started, for the ${part}`);
  try {
    if (part === 'faults') await tryFaults(target, options, random.fork(part));
    if (part === 'rows') await tryRows(target, random.fork(part));
    if (part === 'mutants') await tryMutants(target, options, random.fork(part));
  } finally {
    await target.pooler?.remove();
    await target.server?.remove();
  }
}

async function main(): Promise<number> {
  const options = parseOptions(process.argv.slice(2));
  if (options.help) {
    console.log(USAGE);
    return 0;
  }
  const waiting = planTargets(options);
  console.log(`Seed ${options.seed}`);
  const limit =
    TIME_LIMIT_MS.base + TIME_LIMIT_MS.perFault * (options.faults ?? options.kinds.length);
  const lanes = Array.from({ length: options.parallel }, async () => {
    for (let next; !report.isMuted && (next = waiting.shift());) {
      const { name, start, part } = next;
      const timer = setTimeout(() => stop(1, `${name} took more than ${limit / 1000} s`), limit);
      await tryPart(part, start, options).catch((error) => report.fail(name, String(error)));
      clearTimeout(timer);
    }
  });
  await Promise.all(lanes);
  if (report.isMuted) return 1;
  report.printTables(options.targets);
  console.log(`\n${report.hasFailed ? 'FAILED' : 'Passed'} with --seed ${options.seed}`);
  return report.hasFailed ? 1 : 0;
}

/** Ends every process and removes every folder, whatever the trials are in the middle of. */
function stop(code: number, reason?: unknown): void {
  if (report.isMuted) return;
  report.isMuted = true;
  if (reason) console.error(reason instanceof Error ? reason.message : reason);
  // A trial may start one more process while the first pass ends the others.
  cleanUp()
    .finally(cleanUp)
    .then(
      () => process.exit(code),
      (error) => {
        console.error(error);
        process.exit(1);
      },
    );
}

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
  process.on(signal, () => stop(130, `Stopped by ${signal}`));
}
process.on('uncaughtException', (error) => stop(1, error.stack));
main().then(stop, (error) => stop(1, error));
