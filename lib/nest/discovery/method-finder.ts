import { Injectable } from '@nestjs/common';
import { ContextIdFactory, DiscoveryService, MetadataScanner } from '@nestjs/core';
import type { TaskRun } from '../../task/task-run.js';
import { LazyModules } from '../container/lazy-modules.js';
import { type Mark, marksOf } from '../decorators/marks.js';
import { CONFIGURER } from '../decorators/scheduling-configurer.decorator.js';
import { markJobMethod } from '../locks/job-method.js';
import { lockedMethodsOf } from '../locks/scheduler-lock.decorator.js';
import { isSingleton, moduleRefOf, type Wrapper } from '../common/provider-finder.js';
import { type StockMark, stockMarksOf } from '../takeover/stock-marks.js';
import { hashOfMethod } from './code-hash.js';

/** A method of a provider or controller. */
export interface BoundMethod {
  /** `Class.method`. */
  readonly name: string;
  /** The name and the module, for messages. */
  readonly origin: string;
  /** The name of the module. */
  readonly module: string;
  /** The prototype of the instance. */
  readonly prototype: object;
  /** Looks the method up at each call, so that a wrapper which was added later applies too. */
  readonly call: (run: TaskRun | undefined, ...values: unknown[]) => unknown;
}

/** A method that has a decorator of this package or of `@nestjs/schedule`. */
export interface FoundMethod extends BoundMethod {
  readonly marks: readonly Mark[];
  readonly stockMarks: readonly StockMark[];
  /** Returns a hash of the method's source, if that can be read. */
  readonly codeHash: () => string | undefined;
}

interface Host {
  readonly wrapper: Wrapper;
  readonly prototype: object;
}

/** Finds the marked methods of the app's providers and controllers, once for each instance. */
@Injectable()
export class MethodFinder {
  constructor(
    private readonly discovery: DiscoveryService,
    private readonly scanner: MetadataScanner,
    private readonly lazyModules: LazyModules,
  ) {}

  /** Returns the methods that declare jobs or task handlers. */
  markedMethods(): FoundMethod[] {
    return this.hosts().flatMap((host) =>
      this.scanner.getAllMethodNames(host.prototype).flatMap((key) => {
        const marks = marksOf(host.prototype, key);
        const stockMarks = stockMarksOf(Reflect.get(host.prototype, key) as object);
        const isMarked = marks.length > 0 || stockMarks.length > 0;
        const codeHash = (): string | undefined => hashOfMethod(host.prototype, key);
        return isMarked ? [{ ...bindMethod(host, key), marks, stockMarks, codeHash }] : [];
      }),
    );
  }

  /** Returns the `configureTasks` method of each `@SchedulingConfigurer()`. */
  configurers(): BoundMethod[] {
    return this.hosts()
      .filter(({ prototype: { constructor } }) => {
        return typeof constructor === 'function' && Reflect.hasMetadata(CONFIGURER, constructor);
      })
      .map((host) => bindMethod(host, 'configureTasks'));
  }

  private hosts(): Host[] {
    const hosts = new Map<unknown, Host>();
    for (const wrapper of [...this.discovery.getControllers(), ...this.discovery.getProviders()]) {
      if (!this.lazyModules.isBuilt(wrapper)) continue;
      const instance: unknown = wrapper.instance;
      if (wrapper.isAlias || typeof instance !== 'object' || instance === null) continue;
      // A scoped provider's instance is an unconstructed placeholder, which still has the prototype.
      const prototype = Object.getPrototypeOf(instance) as object | null;
      if (prototype !== null && !hosts.has(instance)) hosts.set(instance, { wrapper, prototype });
    }
    return [...hosts.values()];
  }
}

function bindMethod(host: Host, key: string): BoundMethod {
  const name = `${host.prototype.constructor.name || String(host.wrapper.name)}.${key}`;
  const module = host.wrapper.host!.name;
  const origin = `${name} in ${module}`;
  const singleton = isSingleton(host.wrapper) ? (host.wrapper.instance as object) : undefined;
  const hasLocks = lockedMethodsOf(host.prototype).length > 0;
  const callOn = (instance: object, run: TaskRun | undefined, values: unknown[]): unknown => {
    const method: unknown = Reflect.get(instance, key);
    if (typeof method !== 'function') throw new Error(`${origin} is not a method`);
    if (hasLocks && run !== undefined) markJobMethod(run, instance, key);
    return method.apply(instance, values);
  };
  const call: BoundMethod['call'] = (run, ...values) =>
    singleton
      ? callOn(singleton, run, values)
      : freshInstance(host.wrapper, run).then((instance) => callOn(instance, run, values));
  return { name, origin, module, prototype: host.prototype, call };
}

function freshInstance(wrapper: Wrapper, run: TaskRun | undefined): Promise<object> {
  const moduleRef = moduleRefOf(wrapper);
  const contextId = ContextIdFactory.create();
  moduleRef.registerRequestByContextId(run, contextId);
  return moduleRef.resolve<object>(wrapper.token, contextId, { strict: true });
}
