// Seeded chance, and a store that fails by it, for the drivers that attack the runtime.

/** Lehmer's generator. */
export function dice(seed) {
  let state = (Math.abs(seed) % 2_147_483_646) + 1;
  const below = (bound) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % bound;
  };
  return { below, pick: (options) => options[below(options.length)], oneIn: (bound) => below(bound) === 0 };
}

/**
 * `faultOf()` is asked at each append, and may say that it fails "before" or "after" it is stored. Either interrupts
 * the turn as the death of its process does, since a holder stores nothing more once an append has failed.
 */
export function unreliable(store, StoreError, faultOf) {
  return {
    ...store,
    async claim(sessionId, options) {
      const claim = await store.claim(sessionId, options);
      const append = claim.append.bind(claim);
      claim.append = async (commit) => {
        const fault = faultOf();
        const stored = fault === "before" ? undefined : await append(commit);
        if (fault) throw new StoreError("The store has gone away.");
        return stored;
      };
      return claim;
    },
  };
}
