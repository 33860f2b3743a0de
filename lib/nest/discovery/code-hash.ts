import { createHash } from 'node:crypto';
import { Script } from 'node:vm';

/** A bound function or a proxy shows only this in place of its source. */
const NATIVE_CODE = /\{\s*\[native code\]\s*\}$/;

/** Returns a hash of a function's source, or undefined if the source is hidden. */
export function hashOfFunction(work: unknown): string | undefined {
  return hashOf(textOf(work));
}

/**
 * Returns a hash of a method's source as written in its class. A decorator such as `@Transactional`
 * replaces the method with a wrapper whose source is the same for all methods, but leaves the
 * class's source unchanged.
 */
export function hashOfMethod(prototype: object, key: string): string | undefined {
  const present = textOf(Reflect.get(prototype, key));
  let owner: object | null = prototype;
  for (; owner !== null; owner = Object.getPrototypeOf(owner) as object | null) {
    if (!Object.hasOwn(owner, key)) continue;
    const classText = textOf(owner.constructor);
    const written = classText.includes(present) ? present : findMethod(classText, key);
    if (written !== undefined) return hashOf(written);
  }
  // No class's source contains the method, as when a mixin copied it to the prototype.
  return hashOf(present);
}

function textOf(work: unknown): string {
  return typeof work === 'function' ? Function.prototype.toString.call(work) : '';
}

/** White space is left out, since indentation and line ends differ between builds of one source. */
function hashOf(text: string): string | undefined {
  if (text === '' || NATIVE_CODE.test(text)) return undefined;
  return createHash('sha256').update(text.replace(/\s+/g, '')).digest('hex').slice(0, 16);
}

/** A method's source reaches from its name to the first `}` at which it parses, as its strings may hold braces. */
function findMethod(classText: string, key: string): string | undefined {
  const name = key.replace(/[^\w]/g, '\\$&');
  const heads = new RegExp(`(?<![\\w$.#]|static\\s+(async\\s+)?)(async\\s+)?${name}\\s*\\(`, 'g');
  for (const { index: start } of classText.matchAll(heads)) {
    let end = start;
    while ((end = classText.indexOf('}', end) + 1) > 0) {
      const text = classText.slice(start, end);
      if (isMethod(text)) return text;
    }
  }
  return undefined;
}

/** Only compiles the text, and never runs it. */
function isMethod(text: string): boolean {
  // A private name parses only inside its class, and the `meta` of `import` only in a module.
  const standalone = text.replaceAll('#', '_').replace(/\bimport(?=\.)/g, '_');
  try {
    new Script(`({ ${standalone} })`);
    return true;
  } catch {
    return false;
  }
}
