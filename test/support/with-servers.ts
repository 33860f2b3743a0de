// Runs a command on throwaway servers, which it names to the command as TEST_POSTGRES_URL and so on.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { cleanUp, onCleanup } from './cleanup.js';
import { type ServerOptions, startServer } from './own-server.js';
import { isSelected, reportedVersion, type SqlServerName, urlVariable } from './servers.js';

type Versions = Partial<Record<SqlServerName, string>>;

const { installServer, VERSIONS } = require(
  join(process.env.TEST_PROJECT_DIR!, 'scripts', 'conda-servers.js'),
) as {
  installServer: (name: SqlServerName, version: string) => string;
  VERSIONS: Record<string, Versions>;
};

const USAGE = `Usage: npm run with-servers -- <${Object.keys(VERSIONS).join('|')}>[,...] <command>`;

/** Room for all of Jest's workers. The rest is what Debian's servers have, or saves time in DDL. */
const SETTINGS: Record<SqlServerName, ServerOptions['settings']> = {
  postgres: { max_connections: 1000, autovacuum: 'off' },
  mariadb: { max_connections: 1000, character_set_server: 'utf8mb4', innodb_file_per_table: 0 },
  mysql: { max_connections: 1000, innodb_file_per_table: 0, innodb_doublewrite: 0 },
};

let cleaning: Promise<void> = Promise.resolve();

/** A signal also ends the command, so two cleanups begin. The process must not exit before the first has ended. */
function cleanUpInTurn(): Promise<void> {
  return (cleaning = cleaning.then(cleanUp));
}

/** Starts a server of this version from conda-forge, or else the machine's. Gives its URL. */
async function start(name: SqlServerName, version: string | undefined): Promise<string> {
  // The servers that the command starts for itself are of this version too.
  if (version) process.env[`${name.toUpperCase()}_BIN_DIR`] = installServer(name, version);
  const { url } = await startServer(name, { settings: SETTINGS[name] });
  const reported = await reportedVersion(name, url);
  if (version && !`${/^[\d.]+/.exec(reported)?.[0]}.`.startsWith(`${version}.`)) {
    throw new Error(`${name} should be ${version}, and reports ${reported}`);
  }
  console.log(`Started ${name} ${reported}`);
  return url;
}

/** Whether the command passed. */
async function runOn(set: string, [program, ...values]: string[]): Promise<boolean> {
  const versions = VERSIONS[set]!;
  // The machine's servers complete the usual set. The others hold only what they name.
  const all = set === 'usual' ? ['postgres', 'mariadb', 'mysql'] : Object.keys(versions);
  const names = (all as SqlServerName[]).filter(isSelected);
  if (names.length === 0) throw new Error(`TEST_ONLY names none of ${all.join(', ')}`);
  const outer = { ...process.env };
  try {
    const urls = await Promise.all(
      names.map(async (name) => [urlVariable(name), await start(name, versions[name])]),
    );
    const only = set === 'usual' ? {} : { TEST_ONLY: names.join(',') };
    const env = { ...process.env, ...Object.fromEntries(urls), ...only };
    const child = spawn(program!, values, { env, stdio: 'inherit' });
    onCleanup(() => child.kill());
    const [code] = await once(child, 'exit');
    return code === 0;
  } finally {
    process.env = outer;
    await cleanUpInTurn();
  }
}

async function main([list = '', ...command]: string[]): Promise<void> {
  const sets = list.split(',');
  if (command.length === 0 || !sets.every((set) => Object.hasOwn(VERSIONS, set))) {
    throw new Error(USAGE);
  }
  const failed: string[] = [];
  for (const set of sets) if (!(await runOn(set, command))) failed.push(set);
  if (failed.length > 0) throw new Error(`Failed on the ${failed.join(' and the ')} servers`);
}

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
  process.on(signal, () => void cleanUpInTurn().finally(() => process.exit(130)));
}
main(process.argv.slice(2)).catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
