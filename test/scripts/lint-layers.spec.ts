import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onCleanup } from '../support/cleanup.js';

const root = join(__dirname, '../..');

/** Lints a lib whose files each import one other file, with the project's own configuration. */
function lint(imports: Record<string, string>) {
  const folder = mkdtempSync(join(tmpdir(), 'lint-layers-'));
  onCleanup(() => rmSync(folder, { recursive: true }));
  for (const file of ['.oxlintrc.json', 'scripts/lint-layers.mjs']) {
    cpSync(join(root, file), join(folder, file));
  }
  for (const [file, source] of Object.entries(imports)) {
    mkdirSync(dirname(join(folder, 'lib', file)), { recursive: true });
    writeFileSync(join(folder, 'lib', file), `export type { A } from '${source}';\n`);
  }
  const oxlint = join(root, 'node_modules/.bin/oxlint');
  return spawnSync(oxlint, ['--format', 'unix', 'lib'], { cwd: folder, encoding: 'utf8' });
}

describe('the linter', () => {
  it('accepts imports that point down', () => {
    const imports = { 'worker/a.ts': '../task/run/a.js', 'task/run/a.ts': '../a.js' };
    expect(lint(imports).status).toBe(0);
  });

  it.each([
    ['lib/task may not import from lib/store', { 'task/a.ts': '../store/a.js' }],
    ['lib/worker may not import from lib/cluster', { 'worker/a.ts': '../cluster/a.js' }],
    ['lib/extra is not among the layers', { 'extra/a.ts': '../task/a.js' }],
    ['task -> task/run -> task', { 'task/a.ts': './run/a.js', 'task/run/b.ts': '../b.js' }],
  ])('refuses with "%s"', (message, imports) => {
    expect(lint(imports)).toMatchObject({ status: 1, stdout: expect.stringContaining(message) });
  });
});
