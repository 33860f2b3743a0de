import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { chownSync, mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onCleanup } from './cleanup.js';
import { waitFor } from './wait.js';

const START_TIMEOUT_MS = 120_000;
const givenPorts = new Set<number>();

/** A free loopback port. It lies below those that clients are given, so none takes it during a restart. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(20_000, 30_000);
    const isFree = await new Promise((resolve) => {
      const listener = createServer().once('error', () => resolve(false));
      listener.listen(port, '127.0.0.1', () => listener.close(() => resolve(true)));
    });
    if (!isFree || givenPorts.has(port)) continue;
    givenPorts.add(port);
    return port;
  }
}

export interface ServerProgram {
  command: string[];
  /** Resolves if the server answers. */
  ping: () => Promise<unknown>;
  stopSignal: NodeJS.Signals;
  /** Ends the server and its children at once, with nothing flushed. */
  crashSignal: NodeJS.Signals;
}

/** A server in a temporary folder of its own. Both are gone after `remove`, or else after the cleanup. */
export class Server {
  readonly folder = mkdtempSync(join(tmpdir(), 'schedule-server-'));
  private readonly user: { uid?: number; gid?: number } = {};
  private program?: ServerProgram;
  private child?: ChildProcess;
  private ended: Promise<number | null> = Promise.resolve(null);
  private output = '';
  private isRemoved = false;

  /** `refusesRoot`: under root, its programs run as `nobody`. */
  constructor(
    readonly name: string,
    refusesRoot = false,
  ) {
    onCleanup(() => this.remove());
    if (!refusesRoot || process.getuid?.() !== 0) return;
    const idOfNobody = (flag: string) => Number(execFileSync('id', [flag, 'nobody']));
    this.user = { uid: idOfNobody('-u'), gid: idOfNobody('-g') };
    chownSync(this.folder, this.user.uid!, this.user.gid!);
  }

  /** Runs a program that fills the folder. */
  async prepare(command: readonly string[]): Promise<void> {
    this.spawn(command);
    if ((await this.ended) !== 0) throw new Error(`${command[0]} failed:\n${this.output}`);
  }

  async start(program = this.program!): Promise<void> {
    this.program = program;
    const child = this.spawn(program.command);
    const answers = () => {
      if (child.exitCode !== null || child.signalCode !== null) {
        throw new Error(`${this.name} ended while it started:\n${this.output}`);
      }
      return program.ping().then(
        () => true,
        () => false,
      );
    };
    await waitFor(answers, `${this.name} to answer`, START_TIMEOUT_MS);
  }

  async stop(how: 'cleanly' | 'crash'): Promise<void> {
    const signal = how === 'cleanly' ? this.program?.stopSignal : this.program?.crashSignal;
    this.child?.kill(signal ?? 'SIGKILL');
    await this.ended;
  }

  async remove(): Promise<void> {
    this.isRemoved = true;
    await this.stop('crash');
    rmSync(this.folder, { recursive: true, force: true });
  }

  private spawn([program, ...values]: readonly string[]): ChildProcess {
    if (this.isRemoved) throw new Error(`${this.name} was removed`);
    const child = spawn(program!, values, {
      ...this.user,
      cwd: this.folder,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const keep = (text: unknown) => (this.output = `${this.output}${String(text)}`.slice(-4000));
    child.on('error', keep);
    for (const stream of [child.stdout, child.stderr]) stream.on('data', keep);
    this.ended = new Promise((resolve) => child.on('close', resolve));
    return (this.child = child);
  }
}
