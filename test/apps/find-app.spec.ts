import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { findApp } from '../../lib/nest/discovery/find-app.js';
import { type App, areDifferentApps, nameOfApp } from '../../lib/task/nodes/app-record.js';
import { folderWith } from './packages.js';

function nameOf(entry: string | undefined, env: NodeJS.ProcessEnv = {}): string | undefined {
  const app = findApp({ argv: entry === undefined ? ['node'] : ['node', entry], env });
  return app && nameOfApp(app);
}

describe('the app of a process', () => {
  let root: string;

  beforeEach(() => {
    root = folderWith({
      'bare/dist/main.js': '',
      'apps/shop/package.json': '\uFEFF{ "name": "shop" }',
      'apps/shop/dist/package.json': { type: 'module' },
      'apps/shop/dist/main.js': '',
      'apps/shop/node_modules/jest/package.json': { name: 'jest' },
      'apps/shop/node_modules/jest/bin/jest.js': '',
      'acme/package.json': { name: 'acme' },
      'acme/apps/api/src/main.ts': '',
      'acme/dist/apps/api/main.js': '',
      'acme/dist/apps/api/apps/api/src/main.js': '',
      'acme/dist/apps/main.js': '',
      'acme/apps/web/package.json': { name: '@acme/web' },
      'acme/apps/web/dist/main.js': '',
      'broken/package.json': '{',
      'broken/main.js': '',
      'long/package.json': { name: 'x'.repeat(256) },
      'long/main.js': '',
    });
  });

  it.each([
    ['apps/shop/dist/main.js', 'shop'],
    ['apps/shop/dist/main', 'shop'],
    ['apps/shop', 'shop'],
    ['acme/apps/api/src/main.ts', 'acme (apps/api)'],
    ['acme/dist/apps/api/main', 'acme (apps/api)'],
    ['acme/dist/apps/api/apps/api/src/main.js', 'acme (apps/api)'],
    ['acme/dist/apps/main.js', 'acme'],
    ['acme/apps/web/dist/main.js', '@acme/web'],
    ['bare/dist/main.js', undefined],
    ['apps/shop/node_modules/jest/bin/jest.js', undefined],
    ['broken/main.js', undefined],
    ['long/main.js', undefined],
    ['acme/gone/main.js', undefined],
  ])('of %s is %s', (entry, name) => {
    expect(nameOf(join(root, entry))).toBe(name);
  });

  it('is found through a symbolic link', () => {
    symlinkSync(join(root, 'apps/shop/dist/main.js'), join(root, 'acme/shop'));
    expect(nameOf(join(root, 'acme/shop'))).toBe('shop');
  });

  it('is unknown without an entry file', () => {
    expect(nameOf(undefined)).toBeUndefined();
    expect(nameOf('package.json')).toBeUndefined();
  });

  it("is the one that pm2 loads, but not in that app's child processes", () => {
    const env = { pm_exec_path: join(root, 'apps/shop/dist/main.js') };
    for (const container of ['ProcessContainer.js', 'ProcessContainerFork.js']) {
      expect(nameOf(join(root, 'node_modules/pm2/lib', container), env)).toBe('shop');
    }
    expect(nameOf(join(root, 'acme/dist/apps/api/main.js'), env)).toBe('acme (apps/api)');
  });
});

describe('two apps', () => {
  const api = { packageName: 'acme', project: 'api' };

  it.each<[App, boolean]>([
    [{ packageName: 'acme', project: 'worker' }, true],
    [{ packageName: 'other', project: 'api' }, true],
    [{ packageName: '@acme/worker' }, true],
    [{ packageName: 'acme', project: 'api' }, false],
    [{ packageName: 'acme' }, false],
    [{ packageName: 'api' }, false],
    [{ packageName: '@acme/api' }, false],
  ])("%j differs from acme's apps/api: %s", (other, differs) => {
    expect([areDifferentApps(api, other), areDifferentApps(other, api)]).toEqual([
      differs,
      differs,
    ]);
  });
});
