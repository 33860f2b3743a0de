import type { Provider } from '@nestjs/common';

const MODULE_NUMBER = Symbol('ModuleNumber');
let count = 0;

/**
 * Returns a provider that makes a dynamic module unique. Nest 10 merges modules whose metadata
 * serializes to the same text, and cannot see the options that a factory closes over.
 */
export function distinctModule(): Provider {
  return { provide: MODULE_NUMBER, useValue: ++count };
}
