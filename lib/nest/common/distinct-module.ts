import type { Provider } from '@nestjs/common';

const MODULE_NUMBER = Symbol('ModuleNumber');
let count = 0;

/**
 * A provider that keeps a dynamic module apart from all others. Nest 10 merges those whose metadata
 * serializes alike, and cannot see the options that a factory closes over.
 */
export function distinctModule(): Provider {
  return { provide: MODULE_NUMBER, useValue: ++count };
}
