// Runs fixtures against a release from git's history, for tests of deploys and rollbacks.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { compiledPath, type ProcessOptions, startProcess, type TestProcess } from './processes.js';

/** The commit of the oldest release that must run beside this one. */
export const OLD_RELEASE = '1bb30f9';

let built: string | undefined;

/** As `startProcess`, but the file's imports of the package, and of `lib`, give the old release. */
export function startOldProcess<Message = any>(
  file: string,
  config?: unknown,
  options?: ProcessOptions,
): TestProcess<Message> {
  const local = relative(process.env.TEST_COMPILED_DIR!, compiledPath(file));
  return startProcess(join(oldReleaseFolder(), local), config, options);
}

/** A package with the old `lib` and today's `test`. It is removed with the run's compiled folder. */
export function oldReleaseFolder(): string {
  return (built ??= build(process.env.TEST_PROJECT_DIR!, process.env.TEST_COMPILED_DIR!));
}

function build(project: string, compiled: string): string {
  const folder = mkdtempSync(join(compiled, `release-${OLD_RELEASE}-`));
  execFileSync('tar', ['-x', '-C', folder], { input: archive(project) });

  const { transformFileSync } = require('@swc/core');
  const { swcOptions } = require(join(project, 'scripts', 'compile.js'));
  for (const file of readdirSync(join(folder, 'lib'), { recursive: true, encoding: 'utf8' })) {
    if (!file.endsWith('.ts')) continue;
    const source = join(folder, 'lib', file);
    writeFileSync(source.replace(/ts$/, 'js'), transformFileSync(source, swcOptions).code);
  }
  // Git does not have the dashboard's bundle, so the old admin module serves today's.
  for (const file of ['package.json', 'lib/admin/dashboard-assets.generated.js']) {
    cpSync(join(compiled, file), join(folder, file));
  }

  // A second copy of fixture.ts would answer the test's requests beside the preloaded one.
  const support = join(compiled, 'test', 'support');
  cpSync(join(compiled, 'test'), join(folder, 'test'), {
    recursive: true,
    filter: (source) => source !== support,
  });
  symlinkSync(support, join(folder, 'test', 'support'), 'junction');
  return folder;
}

function archive(project: string): Buffer {
  try {
    const options = { cwd: project, maxBuffer: Infinity, stdio: 'pipe' } as const;
    return execFileSync('git', ['archive', OLD_RELEASE, 'lib'], options);
  } catch (cause) {
    throw new Error(
      `This test builds release ${OLD_RELEASE} from git's history, so it needs git and a full ` +
        `clone. In a shallow one, run "git fetch --unshallow". ${String(cause)}`,
      { cause },
    );
  }
}
