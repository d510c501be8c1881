/** Keeps Node from reporting an unhandled rejection while the caller awaits something else first. */
export function awaitedLater<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => undefined);
  return promise;
}

/** Runs `task` one at a time. Each caller gets a run that began after its call, and those who wait share it. */
export function coalesced<T>(task: () => Promise<T>): () => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  let next: Promise<T> | undefined;
  return () => {
    if (!next) {
      next = last.then(() => {
        next = undefined;
        return task();
      });
      last = next.catch(() => undefined);
    }
    return next;
  };
}
