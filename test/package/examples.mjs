import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { checkout } from './commands.mjs';

const BLOCK = /^( *)```(?:ts|typescript)\b.*\n([^]*?)^\1```/gm;
const FILE_NAME = /^ *\/\/ ([\w-][\w.-]*\.ts)\n/;

/**
 * Writes each `ts` block of a Markdown page to its own file. The code keeps its line numbers, so a
 * compiler error points at the page's line. A block that starts with a comment like `// orders.ts`
 * gets that file name, so that other blocks can import it.
 */
export function writeExamples(page, folder) {
  const text = fs.readFileSync(path.join(checkout, page), 'utf8');
  const blocks = [...text.matchAll(BLOCK)];
  assert.ok(blocks.length > 0, `${page} has no ts block`);
  fs.mkdirSync(folder);
  for (const { 2: code, index } of blocks) {
    const line = text.slice(0, index).split('\n').length;
    const file = path.join(folder, FILE_NAME.exec(code)?.[1] ?? `line-${line}.ts`);
    fs.writeFileSync(file, `${'\n'.repeat(line)}${code}export {};\n`, { flag: 'wx' });
  }
}
