import { ScheduleModule } from '@nestjs/schedule';

/** The hook in which the installed `ScheduleModule` empties the registry. Versions 4 and 5 use the later one. */
export function stockShutdownHook(): 'beforeApplicationShutdown' | 'onApplicationShutdown' {
  const providers = (Reflect.getMetadata('providers', ScheduleModule) ?? []) as {
    prototype?: object;
  }[];
  return providers.some(({ prototype = {} }) => 'beforeApplicationShutdown' in prototype)
    ? 'beforeApplicationShutdown'
    : 'onApplicationShutdown';
}
