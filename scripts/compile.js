// Compiles the TypeScript sources with swc, so that plain `node` starts any of them quickly.
const { execFileSync, spawnSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const swc = require('@swc/core');
const manifest = require('../package.json');

const root = path.join(__dirname, '..');

/** Each public entry point and its source, such as `'./admin': 'lib/admin/index'`. */
const entryPoints = Object.fromEntries(
  Object.entries(manifest.exports)
    .filter(([, target]) => target.require)
    .map(([subpath, target]) => [
      subpath,
      target.require.default.replace('./dist/cjs/', 'lib/').replace(/\.js$/, ''),
    ]),
);

/** What tsconfig.json asks of tsc. */
const swcOptions = {
  swcrc: false,
  module: { type: 'commonjs' },
  jsc: {
    target: 'es2022',
    parser: { syntax: 'typescript', decorators: true },
    transform: { legacyDecorator: true, decoratorMetadata: true, useDefineForClassFields: true },
    keepClassNames: true,
  },
};

function filesIn(folder) {
  if (!fs.existsSync(path.join(root, folder))) return [];
  return fs.readdirSync(path.join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    if (entry.name === 'node_modules') return [];
    const file = path.join(folder, entry.name);
    return entry.isDirectory() ? filesIn(file) : [file];
  });
}

async function compileFile(file, folder) {
  const source = path.join(root, file);
  const target = path.join(folder, file.replace(/\.ts$/, '.js'));
  fs.mkdirSync(path.dirname(target), { recursive: true });
  try {
    const content = file.endsWith('.ts')
      ? (await swc.transformFile(source, swcOptions)).code
      : fs.readFileSync(source);
    fs.writeFileSync(target, content);
  } catch (error) {
    // A broken file fails only the processes that load it.
    const message = `Cannot compile ${file}: ${error.message}`;
    fs.writeFileSync(target, `throw new Error(${JSON.stringify(message)});`);
  }
}

/**
 * Mirrors lib, test and sample-app into a new folder, which the caller removes. The folder is a
 * package of our name, and lies under node_modules so that dependencies resolve from it.
 */
async function compile() {
  execFileSync(process.execPath, [path.join(__dirname, 'build-dashboard.mjs')]);
  const cache = path.join(root, 'node_modules', '.cache', manifest.name);
  fs.mkdirSync(cache, { recursive: true });
  const folder = fs.mkdtempSync(path.join(cache, 'run-'));
  const exports = Object.fromEntries(
    Object.entries(entryPoints).map(([subpath, file]) => [subpath, `./${file}.js`]),
  );
  fs.writeFileSync(
    path.join(folder, 'package.json'),
    JSON.stringify({ name: manifest.name, version: manifest.version, type: 'commonjs', exports }),
  );
  const files = ['lib', 'test', 'sample-app']
    .flatMap(filesIn)
    .filter((file) => !/\.(spec|d)\.ts$/.test(file));
  await Promise.all(files.map((file) => compileFile(file, folder)));
  spawnSync(process.execPath, [path.join(__dirname, 'module-cache.js'), folder]);
  return folder;
}

module.exports = { compile, entryPoints, root, swcOptions };
