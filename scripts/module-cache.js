// The tests start hundreds of processes, and each spends most of its time finding and compiling the
// same 2,000 modules. Node 20 has no cache for that. As a program, this file loads the usual modules and
// stores their paths and V8's code. As a preload, it uses what is stored. Other modules load as always.
const fs = require('node:fs');
const Module = require('node:module');
const path = require('node:path');
const v8 = require('node:v8');
const vm = require('node:vm');
const manifest = require('../package.json');

const USUAL_MODULES = [
  'reflect-metadata',
  '@nestjs/core',
  '@nestjs/platform-express',
  '@nestjs/testing',
  '@nestjs/typeorm',
  'class-transformer',
  'class-validator',
  'mysql2',
  'pg',
  manifest.name,
  `${manifest.name}/admin`,
];

/** An ES module, a dynamic import and a `#!` line need Node's own loader. */
const NEEDS_NODE = /\bimport\(|^(import|export) |^#!/m;

const cacheIn = (folder) => path.join(folder, 'module-cache.bin');

/** Makes `require` ask `paths` and `scriptOf` first. */
function hook(paths, scriptOf) {
  const resolve = Module._resolveFilename.bind(Module);
  Module._resolveFilename = (request, parent, isMain, options) => {
    if (options || !parent?.path) return resolve(request, parent, isMain, options);
    const key = `${parent.path}\0${request}`;
    if (!paths.has(key)) paths.set(key, resolve(request, parent, isMain));
    return paths.get(key);
  };
  const load = Module._extensions['.js'];
  Module._extensions['.js'] = (module, file) => {
    const script = scriptOf(file);
    if (!script) return load(module, file);
    const require = Object.assign((id) => module.require(id), {
      resolve: (id, options) => Module._resolveFilename(id, module, false, options),
      main: process.mainModule,
      cache: Module._cache,
    });
    const { exports } = module;
    script.runInThisContext().call(exports, exports, require, module, file, path.dirname(file));
  };
}

function fill(folder) {
  const paths = new Map();
  const loaded = [];
  hook(paths, (filename) => {
    const text = fs.readFileSync(filename, 'utf8');
    if (!/\.c?js$/.test(filename) || NEEDS_NODE.test(text)) return undefined;
    const source = Module.wrap(text);
    const script = new vm.Script(source, { filename });
    loaded.push({ filename, source, script });
    return script;
  });
  const requireInPackage = Module.createRequire(path.join(folder, 'package.json'));
  for (const name of USUAL_MODULES) requireInPackage(name);
  // Taken after the modules have run, the code includes the functions that loading calls.
  const code = loaded.map(({ filename, source, script }) => [
    filename,
    { source, cachedData: script.createCachedData() },
  ]);
  fs.writeFileSync(cacheIn(folder), v8.serialize({ paths, code: new Map(code) }));
}

function use(folder) {
  // There is no cache if a source file is broken. The process that loads that file then says why.
  if (!fs.existsSync(cacheIn(folder))) return;
  const { paths, code } = v8.deserialize(fs.readFileSync(cacheIn(folder)));
  hook(paths, (filename) => {
    const { source, cachedData } = code.get(filename) ?? {};
    return source && new vm.Script(source, { filename, cachedData });
  });
}

if (require.main === module) fill(process.argv[2]);
else use(process.env.TEST_COMPILED_DIR);
