// A scenario is the default export of a file here:
//   name, title, method   the file's name; a heading and a paragraph for docs/performance.md
//   contenders            the rows of its table, by their names in contenders/index.js; or
//   variants              rows as { name, label, contender, store?, waiting? }, and keys of its own
//   figures               the columns, as { key: heading }
//   measure(trial)        one measurement on a fresh store; gives a number for each key
//   targets(median)       [{ what, value, unit, atLeast | atMost | under }], from median(row, key)
//   inNode                functions (host, argument) that `node.call` runs in a node's process
//   rounds, together      fewer rounds than three; all rows at once, where nothing is timed

const NAMES = [
  'drain',
  'lateness',
  'schedule',
  'tenants',
  'waiting',
  'handlers',
  'scaling',
  'idle',
  'soak',
  'databases',
  'locks',
  'round-trips',
  'downtime',
  'crons',
  'backlog',
  'bulk',
  'test-kit',
  'inspection',
];

export async function loadScenario(name) {
  return (await import(`./${name}.js`)).default;
}

export function loadScenarios() {
  return Promise.all(NAMES.map(loadScenario));
}
