// Nest calls no hook after a failed boot, so this file watches the private parts that see the failure.
import { type ModulesContainer, NestApplication, NestApplicationContext } from '@nestjs/core';
import { isSingleton, type Wrapper } from '../common/provider-finder.js';

type Step = (...values: unknown[]) => Promise<unknown>;
type AroundStep = (step: () => Promise<unknown>) => Promise<unknown>;

interface App {
  readonly container?: { getModules?(): ModulesContainer };
}

/** A server's `init` also sets up middleware and routes. A context or a microservice only calls the hooks. */
const STEPS = [
  [NestApplication, 'init'],
  [NestApplicationContext, 'callInitHook'],
  [NestApplicationContext, 'callBootstrapHook'],
] as const;

const watchedApps = new WeakMap<object, AroundStep>();
let isPatched = false;

/** Calls `onFailure` if Nest cannot create one of the app's providers, enhancers or controllers. */
export function watchCreation(
  modules: ModulesContainer,
  onFailure: (error: unknown) => void,
): void {
  for (const { providers, injectables, controllers } of modules.values()) {
    for (const wrapper of [providers, injectables, controllers].flatMap((it) => [...it.values()])) {
      afterCreation(wrapper, (error) => {
        if (error && failsBoot(wrapper, error)) onFailure(error);
      });
    }
  }
}

/**
 * Runs each step of the app's `init()` inside `around`. No provider can reach the app's object, so the
 * patch is on Nest's classes. It stays there, and does nothing to an app that is not watched.
 */
export function watchInit(modules: ModulesContainer, around: AroundStep): void {
  watchedApps.set(modules, around);
  if (isPatched) return;
  isPatched = true;
  for (const [{ prototype }, key] of STEPS) {
    const original = Reflect.get(prototype, key) as Step | undefined;
    if (typeof original !== 'function') continue;
    Reflect.set(prototype, key, function (this: App, ...values: unknown[]): Promise<unknown> {
      const step = (): Promise<unknown> => original.apply(this, values);
      const aroundStep = watchedApps.get(this.container?.getModules?.() ?? this);
      return aroundStep ? aroundStep(step) : step();
    });
  }
}

/** Nest gives a wrapper its signal when it begins to create it. For a controller, that is after its module's providers. */
function afterCreation(wrapper: Wrapper, listener: (error: unknown) => void): void {
  if (wrapper.settlementSignal) {
    void wrapper.settlementSignal.asPromise().then(listener);
    return;
  }
  Object.defineProperty(wrapper, 'settlementSignal', {
    configurable: true,
    set(value: unknown) {
      Object.defineProperty(wrapper, 'settlementSignal', { value, writable: true });
      afterCreation(wrapper, listener);
    },
  });
}

/** The boot only looks up a scoped provider's dependencies. What its constructor throws, the app may catch. */
function failsBoot(wrapper: Wrapper, error: object): boolean {
  return isSingleton(wrapper) || /Dependenc(y|ies)Exception$/.test(error.constructor?.name);
}
