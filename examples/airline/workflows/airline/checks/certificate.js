/** A certificate is for a customer who asks, and qualifies, for a flight that the agent has found cancelled or delayed. */
const ASKS =
  /compensat|certificate|voucher|coupon|credit\b(?! card)|gesture|goodwill|reimburs|refund|money back|make (it )?up|amends|inconvenien/i;

const tripOf = ({ cabin, flights, status }) =>
  [cabin, status, ...flights.map((each) => each.flight_number + each.date)].join();

/** Each reservation as the agent first saw it, since a change takes the delayed flight out of it. */
function lookedUp(messages) {
  const answers = messages.filter(({ tool, text }) => tool === "get_reservation_details" && text.startsWith("{"));
  const latestFirst = answers.map(({ text }) => JSON.parse(text)).reverse();
  return [...new Map(latestFirst.map((reservation) => [reservation.reservation_id, reservation])).values()];
}

/** The amounts that one reservation gives grounds for. */
async function amountsFor(seen, membership, tools) {
  const { reservation_id, flights, cabin, insurance, passengers } = seen;
  if (membership === "regular" && insurance !== "yes" && cabin !== "business") return [];
  const statuses = await Promise.all(
    flights.map(
      async ({ flight_number, date }) => JSON.parse(await tools.get_flight_status({ flight_number, date })).status,
    ),
  );
  const now = JSON.parse(await tools.get_reservation_details({ reservation_id }));
  const isChanged = now.status === "cancelled" || tripOf(now) !== tripOf(seen);
  return [
    ...(statuses.includes("cancelled") ? [100 * passengers.length] : []),
    ...(statuses.includes("delayed") && isChanged ? [50 * passengers.length] : []),
  ];
}

export default async ({ input: { user_id, amount }, messages, tools }) => {
  if (!messages.some(({ role, text }) => role === "user" && ASKS.test(text))) {
    return veto("the customer has not asked for compensation");
  }
  const { membership } = JSON.parse(await tools.get_user_details({ user_id }));
  const own = lookedUp(messages).filter((reservation) => reservation.user_id === user_id);
  const due = (await Promise.all(own.map((seen) => amountsFor(seen, membership, tools)))).flat();
  const sent = messages.filter(({ tool, text }) => tool === "send_certificate" && /certificate_\w+/.test(text));
  if (due.length <= sent.length) {
    return veto(
      "no reservation that you have looked up gives grounds for a certificate, or for another. It takes a silver or " +
        "gold member, insurance or business class; and a cancelled flight, or a delayed one in a reservation that has " +
        "since been changed or cancelled",
    );
  }
  if (!due.includes(amount)) return veto(`the amount must be ${due.join(" or ")}`);
  return ok(`Send ${user_id} a travel certificate worth $${amount}.`);
};
