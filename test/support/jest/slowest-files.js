const path = require('node:path');

const SHOWN = 15;

/** A reporter that names the slowest spec files of a run that has more than it shows. */
module.exports = class SlowestFiles {
  onRunComplete(_contexts, { testResults }) {
    if (testResults.length <= SHOWN) return;
    const files = testResults
      .map(({ testFilePath, perfStats }) => ({
        name: path.relative(process.cwd(), testFilePath),
        seconds: (perfStats.end - perfStats.start) / 1000,
      }))
      .sort((a, b) => b.seconds - a.seconds);
    const total = files.reduce((sum, { seconds }) => sum + seconds, 0);
    const lines = files
      .slice(0, SHOWN)
      .map(({ name, seconds }) => `${seconds.toFixed().padStart(5)} s  ${name}`);
    const title = `The slowest of ${files.length} files, which took ${total.toFixed()} s together:`;
    process.stderr.write(`\n${[title, ...lines].join('\n')}\n`);
  }
};
