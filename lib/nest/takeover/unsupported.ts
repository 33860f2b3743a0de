/** Returns the error that fails the boot if the private parts of `@nestjs/schedule` have an unknown shape. */
export function unsupported(cause: string): Error {
  return new Error(
    `Cannot take over from this version of @nestjs/schedule: ${cause}. Use 4, 5, 6 or 12`,
  );
}
