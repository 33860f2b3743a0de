import { simulate } from './app.js';

// The decorators read their keys from this module at each call, so a change here is a renamed key.
const constants = jest.requireActual<Record<string, string>>(
  '@nestjs/schedule/dist/schedule.constants.js',
);

afterEach(() => jest.restoreAllMocks());

describe('a release of @nestjs/schedule that renames a metadata key', () => {
  it.each([
    ['SCHEDULE_CRON_OPTIONS', '@Cron'],
    ['SCHEDULE_INTERVAL_OPTIONS', '@Interval'],
    ['SCHEDULE_TIMEOUT_OPTIONS', '@Timeout'],
    ['SCHEDULER_NAME', '@Cron'],
  ])('%s: stops the boot, and names the decorator', async (key, decorator) => {
    jest.replaceProperty(constants, key, 'renamed');
    await expect(simulate({})).rejects.toThrow(
      `Cannot take over from this version of @nestjs/schedule: the metadata of ${decorator} was not recognized`,
    );
  });

  it('boots if it is a key that we do not read', async () => {
    jest.replaceProperty(constants, 'SCHEDULER_TYPE', 'renamed');
    await expect(simulate({})).resolves.toBeDefined();
  });
});
