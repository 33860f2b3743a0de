import type { CanActivate, FactoryProvider, ModuleMetadata, Type } from '@nestjs/common';
import { checking } from '../../support/errors.js';
import { show } from '../../support/show.js';
import {
  checkBoolean,
  type FieldParsers,
  type ParsedFields,
  parseFields,
} from '../../support/validation.js';

/** Where the admin API is served, and what it allows. The factory of `forRootAsync` returns these. */
export interface SchedulerAdminSettings {
  /** The path of the API and the dashboard, below the app's global prefix. Default `'admin/schedules'`. */
  path?: string;
  /** Requires these credentials, by HTTP Basic authentication. Use it over HTTPS. */
  basicAuth?: { username: string; password: string };
  /** Allows booting without `guards` or `basicAuth`, as when a proxy or a global guard controls access. */
  allowAnonymous?: boolean;
  /** Refuses every change with 403, and hides the dashboard's actions. Default `false`. */
  readOnly?: boolean;
  /** Leaves stored tasks' payloads out of every response. Default `false`. */
  hidePayloads?: boolean;
  /** Other origins whose pages may make changes, such as `'https://ops.example.com'`. */
  trustedOrigins?: string[];
}

/** The options that Nest needs before it builds the module, so a factory cannot supply them. */
interface StaticOptions {
  /** Nest guards for the page, its assets and the API. All must pass, and `basicAuth` too if given. */
  guards?: (Type<CanActivate> | CanActivate)[];
  /** The modules that export what the guards or the factory inject. */
  imports?: ModuleMetadata['imports'];
}

/** The options of `SchedulerAdminModule.forRoot`. One of `guards`, `basicAuth` and `allowAnonymous` is required. */
export interface SchedulerAdminOptions extends SchedulerAdminSettings, StaticOptions {}

/** The options of `SchedulerAdminModule.forRootAsync`. */
export interface SchedulerAdminAsyncOptions extends StaticOptions {
  /** Returns the settings. */
  useFactory(...dependencies: never[]): SchedulerAdminSettings | Promise<SchedulerAdminSettings>;
  /** The providers to pass to the factory. */
  inject?: FactoryProvider['inject'];
}

/** Each setting's default and check. */
const SETTINGS = {
  path: (value) => parsePath(value ?? 'admin/schedules'),
  basicAuth: (value) => (value === undefined ? undefined : parseCredentials(value)),
  allowAnonymous: (value, key) => checkBoolean(value ?? false, key),
  readOnly: (value, key) => checkBoolean(value ?? false, key),
  hidePayloads: (value, key) => checkBoolean(value ?? false, key),
  trustedOrigins: (value) => parseOrigins(value ?? []),
} satisfies FieldParsers<keyof SchedulerAdminSettings>;

/** The checked settings, with their defaults. */
export type AdminConfig = ParsedFields<typeof SETTINGS>;

/** The injection token of the `AdminConfig`. */
export const ADMIN_CONFIG = Symbol('SchedulerAdminConfig');

/** Runs a check, and prefixes its error with the module's name. */
export function checkingOptions<T>(check: () => T): T {
  return checking('SchedulerAdminModule', check, Error);
}

/** Refuses a value that is not a guard, because Nest would skip it and leave the routes open. */
export function checkGuards(
  guards: StaticOptions['guards'] = [],
): NonNullable<StaticOptions['guards']> {
  if (!Array.isArray(guards)) throw new Error(`guards must be an array, got ${show(guards)}`);
  for (const [index, guard] of guards.entries()) {
    const isClass = typeof guard === 'function' && guard.prototype !== undefined;
    if (!isClass && typeof (guard as CanActivate | undefined)?.canActivate !== 'function') {
      throw new Error(`guards[${index}] is no guard class or instance, got ${show(guard)}`);
    }
  }
  return guards;
}

/** Checks the settings, and that they either restrict access or explicitly allow anonymous use. */
export function parseAdminConfig(input: unknown, hasGuards: boolean): AdminConfig {
  if (typeof input === 'object' && input !== null && 'guards' in input) {
    throw new Error('give guards beside useFactory, not in what it returns');
  }
  if (typeof input !== 'object') throw new Error('the options must be an object');
  const config = parseFields(input, SETTINGS, 'the options');
  if (!hasGuards && !config.basicAuth && !config.allowAnonymous) {
    throw new Error(
      'anyone could see and change the schedules. Give guards or basicAuth, or set allowAnonymous: true',
    );
  }
  return config;
}

function parsePath(value: unknown): string {
  const segments = typeof value === 'string' ? value.trim().split('/').filter(Boolean) : [];
  if (segments.length === 0 || !segments.every((part) => /^(?!\.+$)[\w.~-]+$/.test(part))) {
    throw new Error(
      `path must be like "admin/schedules", of letters, digits and . _ ~ -, got ${show(value)}`,
    );
  }
  return segments.join('/');
}

// These messages show no value, because the value may be the password.
function parseCredentials(value: unknown): SchedulerAdminSettings['basicAuth'] {
  const { username, password } = (value ?? {}) as Record<string, unknown>;
  if (typeof username !== 'string' || username === '' || username.includes(':')) {
    throw new Error('basicAuth.username must be a string that is not empty and holds no colon');
  }
  if (typeof password !== 'string' || password.trim() === '') {
    throw new Error('basicAuth.password must be a string that is not blank');
  }
  return { username, password };
}

function parseOrigins(value: unknown): string[] {
  if (!Array.isArray(value)) throw new Error(`trustedOrigins must be an array, got ${show(value)}`);
  return value.map((origin: unknown) => {
    if (
      typeof origin !== 'string' ||
      !/^https?:\/\/[^/*?#@]+\/?$/i.test(origin.trim()) ||
      !URL.canParse(origin)
    ) {
      throw new Error(`a trusted origin is like "https://ops.example.com", got ${show(origin)}`);
    }
    return new URL(origin).origin;
  });
}
