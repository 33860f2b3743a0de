// An oxlint plugin that keeps the imports in lib pointing down the layout in ARCHITECTURE.md.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const lib = fileURLToPath(new URL('../lib', import.meta.url));

/** The parts of lib, lowest first. A part may import only from the lines above its own. */
const LAYERS = [
  ['support'],
  ['time'],
  ['task'],
  ['store'],
  ['runtime'],
  ['worker', 'cluster', 'client', 'inspection'],
  ['engine'],
  ['locks', 'monitoring'],
  ['nest'],
  ['index'],
  ['admin', 'testing', 'terminus', 'opentelemetry'],
];

/** The folder of a file, relative to lib. A file directly in lib counts as a folder of its own. */
function folderOf(file) {
  const { dir, name } = path.parse(path.relative(lib, file));
  return dir === '' ? name : dir;
}

/** For each folder, the other folders that it imports from. */
function readFolderGraph() {
  const graph = new Map();
  for (const entry of readdirSync(lib, { recursive: true })) {
    if (!/\.tsx?$/.test(entry)) continue;
    const file = path.join(lib, entry);
    const targets = graph.get(folderOf(file)) ?? new Set();
    for (const [, source] of readFileSync(file, 'utf8').matchAll(/ from '(\.[^']*)';$/gm)) {
      targets.add(folderOf(path.resolve(path.dirname(file), source)));
    }
    graph.set(folderOf(file), targets);
  }
  return graph;
}

/** The shortest chain of imports from one folder to another, if there is one. */
function findChain(graph, from, to) {
  const chains = new Map([[from, [from]]]);
  for (const [folder, chain] of chains) {
    for (const next of graph.get(folder) ?? []) {
      if (!chains.has(next)) chains.set(next, [...chain, next]);
    }
  }
  return chains.get(to);
}

let graph;

function findFault(from, to) {
  if (from === to) return undefined;
  const parts = [from, to].map((folder) => folder.split(path.sep)[0]);
  const [own, other] = parts.map((part) => LAYERS.findIndex((layer) => layer.includes(part)));
  if (own < 0) return `lib/${parts[0]} is not among the layers in scripts/lint-layers.mjs`;
  if (parts[0] !== parts[1]) {
    return other < own ? undefined : `lib/${parts[0]} may not import from lib/${parts[1]}`;
  }
  const chain = findChain((graph ??= readFolderGraph()), to, from);
  return chain && `These folders import each other: ${[from, ...chain].join(' -> ')}`;
}

function create(context) {
  const check = ({ source }) => {
    if (!source?.value?.startsWith('.')) return;
    const target = path.resolve(path.dirname(context.filename), source.value);
    const message = findFault(folderOf(context.filename), folderOf(target));
    if (message) context.report({ node: source, message });
  };
  return {
    ImportDeclaration: check,
    ImportExpression: check,
    ExportAllDeclaration: check,
    ExportNamedDeclaration: check,
  };
}

export default { meta: { name: 'layers' }, rules: { 'imports-point-down': { create } } };
