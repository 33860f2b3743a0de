import { Injectable, type Type } from '@nestjs/common';
import { LazyModuleLoader, ModulesContainer } from '@nestjs/core';
import { logError } from '../../runtime/reporter.js';
import { logger } from '../common/logger.js';
import type { Wrapper } from '../common/provider-finder.js';

type NestModule = NonNullable<Wrapper['host']>;

/** The private part of `LazyModuleLoader` that creates the providers of the modules in a load. */
interface InstanceLoader {
  createInstancesOfDependencies?: (modules: Map<string, NestModule>) => Promise<void>;
}

/** The private part of `LazyModuleLoader` that lists the providers of the modules in a load. */
interface Scanner {
  scanModulesForDependencies?: (modules: Map<string, NestModule>) => Promise<void>;
}

/** Watches the modules that `LazyModuleLoader` adds to the app, for which Nest calls no hook. */
@Injectable()
export class LazyModules {
  /** The root module and all that it imports. */
  private readonly eager: Set<NestModule>;
  /** The lazy modules whose load is in progress or has failed. */
  private readonly unbuilt = new Set<NestModule>();
  private readonly listeners: (() => void)[] = [];

  constructor(
    modules: ModulesContainer,
    private readonly loader: LazyModuleLoader,
  ) {
    const root = [...modules.values()].find(({ name }) => name !== 'InternalCoreModule')!;
    this.eager = new Set([root]);
    for (const { imports } of this.eager) imports.forEach((module) => this.eager.add(module));
    this.watch(Reflect.get(loader, 'instanceLoader') as InstanceLoader | undefined);
  }

  /** Whether the module is part of the app's boot, so that Nest calls its hooks. */
  isEager(type: Type): boolean {
    return [...this.eager].some(({ metatype }) => metatype === type);
  }

  /** False while the provider's instance may be a placeholder, and after a failed load, when Nest 10 throws for reading it. */
  isBuilt({ host }: Wrapper): boolean {
    return !this.unbuilt.has(host!);
  }

  /** Calls the listener for each load that creates providers, before that load resolves. */
  onLoad(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** Leaves these eager modules out of each load. Nest 10 creates all that a lazy module imports anew, and forgets the old. */
  keepInstancesOf(...types: Type[]): void {
    const scanner = Reflect.get(this.loader, 'dependenciesScanner') as Scanner | undefined;
    if (typeof scanner?.scanModulesForDependencies !== 'function') return;
    const scan = scanner.scanModulesForDependencies.bind(scanner);
    scanner.scanModulesForDependencies = (modules, ...others): Promise<void> => {
      // The loader goes on to create the modules of this same map.
      for (const [token, module] of modules) {
        if (this.eager.has(module) && types.includes(module.metatype)) modules.delete(token);
      }
      return scan(modules, ...others);
    };
  }

  /** The public `load` would not do: a factory may have called it already, and it does not say which modules are new. */
  private watch(loader: InstanceLoader | undefined): void {
    if (typeof loader?.createInstancesOfDependencies !== 'function') return;
    const create = loader.createInstancesOfDependencies.bind(loader);
    loader.createInstancesOfDependencies = async (modules, ...others): Promise<void> => {
      const lazy = [...modules.values()].filter((module) => !this.eager.has(module));
      for (const module of lazy) this.unbuilt.add(module);
      await create(modules, ...others);
      for (const module of lazy) this.unbuilt.delete(module);
      try {
        for (const listener of this.listeners) listener();
      } catch (error) {
        // The load has succeeded, and the app needs its result.
        logError(logger, 'Cannot look for jobs and locks in a lazily loaded module', error);
      }
    };
  }
}
