/** Every method is in the user's profile. A booking may combine a few, and a change of flights takes no certificate. */
const MOST = { certificate: 1, credit_card: 1, gift_card: 3 };

export default async ({ tool, input, tools }) => {
  const { reservation_id, payment_id, payment_methods: payments = [{ payment_id }] } = input;
  const { user_id } = reservation_id ? JSON.parse(await tools.get_reservation_details({ reservation_id })) : input;
  const profile = Object.values(JSON.parse(await tools.get_user_details({ user_id })).payment_methods);
  const used = profile.filter(({ id }) => payments.some((payment) => payment.payment_id === id));

  const unknown = payments.find((payment) => !used.some(({ id }) => id === payment.payment_id));
  if (unknown) return veto(`${unknown.payment_id} is not in the user's profile`);
  if (payments.some(({ amount }) => amount < 0)) return veto("a payment cannot be negative");
  for (const [source, most] of Object.entries(MOST)) {
    if (used.filter((method) => method.source === source).length > most) {
      return veto(`a reservation can be paid with at most ${most} of the kind ${source}`);
    }
  }
  if (tool === "update_reservation_flights" && used[0].source === "certificate") {
    return veto("a change of flights is settled with a gift card or a credit card");
  }
  const parts = payments.map(({ payment_id, amount }) =>
    amount === undefined ? payment_id : `$${amount} by ${payment_id}`,
  );
  return ok(`Payment: ${parts.join(", ")}.`);
};
