import { runInThisContext } from 'node:vm';
import { hashOfFunction, hashOfMethod } from '../../lib/nest/discovery/code-hash.js';

type Method = (...values: unknown[]) => unknown;
type Prototype = Record<string, Method>;

const WRAPPERS: Record<string, (method: Method) => Method> = {
  'a function': (method) =>
    function (this: unknown, ...values) {
      return method.apply(this, values);
    },
  'a proxy': (method) => new Proxy(method, {}),
};

/** From source text, so that no compiler or formatter changes what is tested. */
function prototypeOf(members: string): Prototype {
  return runInThisContext(`(class { #count = 0; ${members} }).prototype`);
}

describe.each(Object.entries(WRAPPERS))('a method that %s wraps', (_, wrap) => {
  it.each([
    ['plain', '', 'run() { return 1; }'],
    ['async', '', 'async run({ id } = {}) { if (id) { await id; } return 1; }'],
    ['braces in literals', '', 'run() { return ["}", /[}{]/, `${{ a: 1 }.a}}`]; /* } */ }'],
    ['a brace in a line comment', '', 'run() { // }\n return 1; }'],
    ['private names and super', '', 'run() { return this.#count + super.toString(); }'],
    ['calls before it', 'first() { this.run(); run({}); } rerun() {}', 'run() { return 1; }'],
    ['a static namesake', 'static async run() { return 2; }', 'async run() { return 1; }'],
  ])('has the hash of its own text: %s', (_, before, method) => {
    const wrapped = prototypeOf(`${before} ${method} last() { return {}; }`);
    wrapped.run = wrap(wrapped.run!);
    const hash = hashOfFunction(prototypeOf(method).run);
    expect(hash).toBeDefined();
    expect(hashOfMethod(wrapped, 'run')).toBe(hash);
    expect(hashOfMethod(Object.create(wrapped), 'run')).toBe(hash);
  });
});

describe('the hash of code', () => {
  const hash = (method: string) => hashOfMethod(prototypeOf(method), 'run');

  it('changes with the code, and not with its layout', () => {
    expect(hash('run() {\r\n\treturn 1;\r\n}')).toBe(hash('run(){return 1;}'));
    expect(hash('run() { return 1; }')).not.toBe(hash('run() { return 2; }'));
  });

  it('is that of the function where a mixin has copied the method', () => {
    const { run } = prototypeOf('run() { return 1; }');
    expect(hashOfMethod(Object.assign(prototypeOf(''), { run }), 'run')).toBe(
      hash('run() { return 1; }'),
    );
  });

  it('is missing for a bound function, which shows no text', () => {
    expect(hashOfFunction(hash.bind(null))).toBeUndefined();
  });
});
