import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { checkout, readJson, run } from './commands.mjs';

const sqliteFolder = path.join(checkout, 'node_modules/better-sqlite3');

export const manifest = readJson(checkout, 'package.json');
export const sqliteVersion = readJson(sqliteFolder, 'package.json').version;

/** Lets every install from here on take the checkout's binary, which takes minutes to compile. */
export function offerBuiltSqlite(folder) {
  const { platform, arch, versions } = process;
  const name = `better-sqlite3-v${sqliteVersion}-node-v${versions.modules}-${platform}-${arch}`;
  const archive = path.join(folder, `${name}.tar.gz`);
  fs.mkdirSync(folder);
  execFileSync('tar', ['-czf', archive, '-C', sqliteFolder, 'build/Release/better_sqlite3.node']);
  // Read by prebuild-install, its installer.
  process.env.npm_config_better_sqlite3_local_prebuilds = folder;
}

/** Commits the working tree, with what is not committed yet, to a new repository. Gives its URL. */
export async function snapshot(folder) {
  const files = await run(checkout, 'git', ['ls-files', '-zco', '--exclude-standard']);
  for (const file of files.split('\0')) {
    const source = path.join(checkout, file);
    if (!fs.lstatSync(source, { throwIfNoEntry: false })?.isFile()) continue;
    fs.cpSync(source, path.join(folder, file));
  }
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
  await run(folder, 'git', ['init', '-q']);
  await run(folder, 'git', ['add', '.']);
  await run(folder, 'git', [...author, 'commit', '-q', '--no-gpg-sign', '-m', 'Snapshot']);
  return `git+${pathToFileURL(folder).href}`;
}

/** Packs a folder that was never built, and gives the tarball's path. */
export async function pack(source, destination) {
  fs.symlinkSync(path.join(checkout, 'node_modules'), path.join(source, 'node_modules'));
  await run(source, 'npm', ['pack', '--pack-destination', destination]);
  const tarball = path.join(destination, `${manifest.name}-${manifest.version}.tgz`);

  const files = (await run(destination, 'tar', ['-tzf', tarball])).trim().split('\n');
  const others = files.filter((file) => !/^package\/dist\/(cjs|esm)\//.test(file));
  const expected = ['CHANGELOG.md', 'LICENSE', 'README.md', 'package.json'];
  assert.deepEqual(
    others.sort(),
    expected.map((file) => `package/${file}`),
  );
  return tarball;
}
