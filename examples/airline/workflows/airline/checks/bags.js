/** Bags can be added and not removed. Those within the allowance are free, and the rest are paid for. */
const PRICE = 50;

/** For each passenger, by the booking user's membership. */
const FREE = {
  regular: { basic_economy: 0, economy: 1, business: 2 },
  silver: { basic_economy: 1, economy: 2, business: 3 },
  gold: { basic_economy: 2, economy: 3, business: 3 },
};

export default async ({ input, tools }) => {
  const { reservation_id, total_baggages: total, nonfree_baggages: paid } = input;
  const old = reservation_id
    ? JSON.parse(await tools.get_reservation_details({ reservation_id }))
    : { ...input, total_baggages: 0, nonfree_baggages: 0 };
  const added = total - old.total_baggages;
  if (added < 0) return veto(`bags can be added and not removed, and there are ${old.total_baggages}`);

  const { membership } = JSON.parse(await tools.get_user_details({ user_id: old.user_id }));
  const free = FREE[membership][old.cabin] * old.passengers.length;
  const extra = Math.max(0, total - free);
  // After a change of cabin, the bags that were there before may stay as they were paid for.
  if (paid < Math.min(extra, old.nonfree_baggages + added) || paid > Math.max(extra, old.nonfree_baggages)) {
    return veto(`the allowance is ${free} free bags, so nonfree_baggages must be ${extra}`);
  }
  const cost = PRICE * Math.max(0, paid - old.nonfree_baggages);
  return ok(`Checked bags${reservation_id ? ` on ${reservation_id}` : ""}: ${total} in all, for $${cost}.`);
};
