/** The error that stops the boot when the private parts of `@nestjs/schedule` are not as we assume. */
export function unsupported(cause: string): Error {
  return new Error(
    `Cannot take over from this version of @nestjs/schedule: ${cause}. Use 4, 5, 6 or 12`,
  );
}
