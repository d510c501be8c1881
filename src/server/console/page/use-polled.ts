import { useEffect, useRef, useState } from 'preact/hooks';
import type { ApiError } from './api.js';

/** A read that has to search far rests this many times as long as it took. */
const REST = 10;
const RETRY_MS = 1_000;
const REFRESH = 'stockade:refresh';

export interface Polled<T> {
  /** Undefined until this key has been read. It stays while later reads fail, unless its shop is gone or closed to us. */
  data?: T;
  error?: ApiError;
  /** What an earlier key gave, while this one is first being read. */
  earlier?: T;
}

/** Has everything on the page read again now. */
export const refresh = () => document.dispatchEvent(new Event(REFRESH));

/** Reads again and again while the page is visible, and never gives one key's answer for another. */
export function usePolled<T>(
  keyParts: unknown[],
  read: (signal: AbortSignal, showSoFar: (value: T) => void) => Promise<T>,
  everyMs: number | ((tookMs: number) => number) = 1_000,
): Polled<T> {
  const key = JSON.stringify(keyParts);
  const [state, setState] = useState<Polled<T> & { key?: string }>({});

  // It may go by the shop's clock, which is no part of the key.
  const latest = useRef(read);
  latest.current = read;

  useEffect(() => {
    let round: AbortController | undefined;
    let timer: number | undefined;
    let whole: T | undefined;

    function stop() {
      round?.abort();
      clearTimeout(timer);
    }

    async function poll() {
      stop();
      const { signal } = (round = new AbortController());
      const show = (polled: Polled<T>) => signal.aborted || setState({ key, ...polled });
      const startedAt = performance.now();
      let restMs = RETRY_MS;
      let searched = false;
      try {
        whole = await latest.current(signal, (soFar) => {
          searched = true;
          if (whole === undefined) show({ data: soFar });
        });
        show({ data: whole });
        const tookMs = performance.now() - startedAt;
        restMs = Math.max(typeof everyMs === 'number' ? everyMs : everyMs(tookMs), searched ? REST * tookMs : 0);
      } catch (thrown) {
        const error = thrown as ApiError;
        if (error.code === 'unknown_shop' || error.code === 'forbidden') whole = undefined;
        show({ data: whole, error });
      }
      if (!signal.aborted && !document.hidden && restMs < Infinity) timer = window.setTimeout(wake, restMs);
    }

    const wake = () => void poll();
    const events = [REFRESH, 'visibilitychange'];
    for (const name of events) document.addEventListener(name, wake);
    wake();
    return () => {
      stop();
      for (const name of events) document.removeEventListener(name, wake);
    };
  }, [key]);

  return state.key === key ? state : { earlier: state.data };
}
