const fs = require('node:fs');
const path = require('node:path');
const { default: DefaultSequencer } = require('@jest/test-sequencer');

const STARTS_PROCESS = /\b(start(Old)?Process|startScript|startServer|describeOwnServers|spawn)\b/;
const SIBLING_IMPORT = /from '(\.\/[^']+)\.js'/g;

/** Whether a spec, or a helper in its folder that it imports, starts a node or a server. */
function startsProcesses(file) {
  const spec = fs.readFileSync(file, 'utf8');
  const helpers = [...spec.matchAll(SIBLING_IMPORT)]
    .map(([, name]) => path.join(path.dirname(file), `${name}.ts`))
    .filter((helper) => fs.existsSync(helper))
    .map((helper) => fs.readFileSync(helper, 'utf8'));
  return [spec, ...helpers].some((text) => STARTS_PROCESS.test(text));
}

/**
 * Runs the slow files first, so that none is left to run alone at the end. In a new clone Jest has no
 * times and goes by size, but the slowest files are short ones that start processes.
 */
module.exports = class Sequencer extends DefaultSequencer {
  async sort(tests) {
    const sorted = await super.sort(tests);
    const slow = new Set(
      sorted.filter((test) => test.duration === undefined && startsProcesses(test.path)),
    );
    return [...slow, ...sorted.filter((test) => !slow.has(test))];
  }
};
