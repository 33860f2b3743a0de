import { Inject, Injectable } from '@nestjs/common';
import { DiscoveryService, ModuleRef } from '@nestjs/core';

/** Nest's record of a provider or controller. */
export type Wrapper = ReturnType<DiscoveryService['getProviders']>[number];

/** The `ModuleRef` of the module that holds the provider. */
export function moduleRefOf(wrapper: Wrapper): ModuleRef {
  return wrapper.host!.getProviderByKey<ModuleRef>(ModuleRef).instance;
}

/** Whether the provider has one instance for the life of the app. */
export function isSingleton(wrapper: Wrapper): boolean {
  return wrapper.isDependencyTreeStatic() && !wrapper.isTransient;
}

/** Returns a provider's instance. Unlike `ModuleRef.get`, this waits if Nest is still creating it. */
export async function instanceOf<T>(wrapper: Wrapper): Promise<T> {
  class Dependant {
    constructor(@Inject(wrapper.token) readonly dependency: unknown) {}
  }
  return (await moduleRefOf(wrapper).create(Dependant)).dependency as T;
}

/** Finds providers in any module, for tokens that cannot be injected: optional, late or repeated ones. */
@Injectable()
export class ProviderFinder {
  constructor(private readonly discovery: DiscoveryService) {}

  where(matches: (wrapper: Wrapper) => boolean): Wrapper[] {
    return this.discovery.getProviders().filter(matches);
  }

  /** Returns each distinct instance that is provided under the token. */
  async instances<T>(token: unknown): Promise<T[]> {
    const wrappers = this.where((wrapper) => wrapper.token === token);
    return [...new Set(await Promise.all(wrappers.map(instanceOf<T>)))];
  }
}

/** Returns the hosts of `@nestjs-cls/transactional`. They are found by class name, as that package is optional. */
export function findTransactionHosts(finder: ProviderFinder): Promise<object[]> {
  const hosts = finder.where(({ metatype }) => metatype?.name === 'TransactionHost');
  return Promise.all(hosts.map(instanceOf<object>));
}
