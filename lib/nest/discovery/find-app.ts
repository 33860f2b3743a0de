import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import { type App, nameOfApp } from '../../task/nodes/app-record.js';

/** pm2 starts one of these files, which loads the app's entry file into the same process. */
const PM2_CONTAINER = /^ProcessContainer\w*\.js$/;

/** The names that fit the column of an app's name on every database. */
const STORABLE_NAME = /^\P{C}{1,255}$/u;

/**
 * Identifies the app from the process's entry file, or returns undefined if in doubt. The working
 * directory and npm's variables are not used, because they may belong to a workspace's root.
 */
export function findApp({
  argv,
  env,
}: { argv: readonly string[]; env: NodeJS.ProcessEnv } = process): App | undefined {
  // Child processes inherit pm2's variable, so it counts only in pm2's own container.
  const entry = PM2_CONTAINER.test(basename(argv[1] ?? '')) ? env.pm_exec_path : argv[1];
  // Node makes an entry file's path absolute. Under `node -e`, this is the first argument instead.
  if (entry === undefined || !isAbsolute(entry)) return undefined;
  try {
    const folder = folderOf(entry);
    // The entry file is a tool such as Jest, whose package does not identify the app that it loads.
    if (folder.split(sep).includes('node_modules')) return undefined;
    const app = appAround(folder);
    return app && STORABLE_NAME.test(nameOfApp(app)) ? app : undefined;
  } catch {
    // A package.json that is invalid, or that the process may not read, must not stop the boot.
    return undefined;
  }
}

/** `node .` names a folder, and `node dist/main` a file without its extension. */
function folderOf(entry: string): string {
  if (!existsSync(entry)) return realpathSync(dirname(entry));
  const real = realpathSync(entry);
  return statSync(real).isDirectory() ? real : dirname(real);
}

function appAround(folder: string): App | undefined {
  for (let root = folder; ; root = dirname(root)) {
    const packageName = packageNameIn(root);
    if (packageName !== undefined) {
      const path = relative(root, folder).split(sep);
      const project = path.includes('apps') ? path[path.indexOf('apps') + 1] : undefined;
      return { packageName, project };
    }
    if (root === dirname(root)) return undefined;
  }
}

/** A package.json without a name, such as one in `dist` that only sets `type`, is skipped. */
function packageNameIn(folder: string): string | undefined {
  const file = join(folder, 'package.json');
  if (!existsSync(file)) return undefined;
  // Editors on Windows may put a byte order mark first, which trim() removes.
  const { name } = JSON.parse(readFileSync(file, 'utf8').trim()) as { name?: unknown };
  return typeof name === 'string' && name !== '' ? name : undefined;
}
