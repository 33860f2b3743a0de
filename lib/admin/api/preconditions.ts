// What the routes share that refuse a change which was meant for an earlier state.
import { exactName, type Parameters } from './parameters.js';
import type { Route } from './route.js';

export const IF_VERSION: { ifVersion: ReturnType<typeof exactName> } = {
  ifVersion: exactName('The `version` that you read. If it is another by now, nothing is changed.'),
};

export const CHANGED: Route['responses'] = {
  409: ['With `ifVersion`: it has changed meanwhile.'],
};

/** Refuses a blank value, so that an unset shell variable lifts no condition. */
export function notBlank<Parameter extends Parameters[string]>(parameter: Parameter): Parameter {
  function parse(text: string, key: string): unknown {
    if (text.trim() === '') throw new Error(`${key} is blank`);
    return parameter.parse(text, key);
  }
  return { ...parameter, parse };
}
