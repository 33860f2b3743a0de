// What a new app of each Nest major installs. Ranges, so that a peer's new release is tried too.
const nest = (major, ...names) => names.map((name) => `@nestjs/${name}@${major}`);
const shared = ['reflect-metadata@0.2', 'rxjs@7'];
const extras = [
  '@nestjs-cls/transactional@3',
  '@nestjs-cls/transactional-adapter-typeorm@1',
  '@opentelemetry/api@1',
  '@opentelemetry/sdk-metrics@2',
  '@opentelemetry/sdk-trace-base@2',
  '@types/jest@30',
  '@types/node@20',
  'date-holidays@3',
  'jest@30',
  'mysql2@3',
  'nestjs-cls@6',
  'pg@8',
  'ts-jest@29',
  'typeorm-transactional@0.5',
];

// A variant changes a few packages of its stack's app and runs one program, which is far quicker than a new app.
export const STACKS = {
  10: {
    /** The format that its Jest and the docs' examples run in. Nest 12 is ESM only. */
    type: 'commonjs',
    /** The formats that its scenario runs in. The last stays compiled, for the programs below. */
    formats: ['commonjs'],
    required: [...nest(10, 'common', 'core'), '@nestjs/schedule@4', 'typeorm@0.3', ...shared],
    extras: [
      ...nest(10, 'platform-express', 'terminus', 'testing', 'typeorm'),
      'typescript@5',
      ...extras,
    ],
    variants: [
      { title: 'with @nestjs/schedule 5', install: ['@nestjs/schedule@5'], program: 'scenario' },
    ],
  },
  11: {
    type: 'commonjs',
    formats: ['module', 'commonjs'],
    runsReadme: true,
    required: [...nest(11, 'common', 'core'), '@nestjs/schedule@6', 'typeorm@0.3', ...shared],
    extras: [
      ...nest(11, 'platform-express', 'terminus', 'testing', 'typeorm'),
      'typescript@5',
      ...extras,
    ],
    variants: [
      { title: 'with TypeORM 1', install: ['typeorm@1'], program: 'scenario' },
      { title: 'without @nestjs/typeorm', uninstall: ['@nestjs/typeorm'], program: 'other-orm' },
    ],
  },
  12: {
    type: 'module',
    formats: ['commonjs', 'module'],
    required: [...nest(12, 'common', 'core', 'schedule'), 'typeorm@1', ...shared],
    extras: [
      ...nest(12, 'platform-express', 'terminus', 'testing', 'typeorm'),
      'typescript@6.0',
      ...extras,
    ],
  },
};
