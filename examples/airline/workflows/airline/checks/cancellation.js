/** A trip that has not begun can be cancelled on one of four grounds, whatever the membership. */
const DAY_MINUTES = 24 * 60;

export default async ({ input: { reservation_id }, tools }) => {
  const { flights, cabin, insurance, created_at } = JSON.parse(await tools.get_reservation_details({ reservation_id }));
  const statuses = await Promise.all(
    flights.map(
      async ({ flight_number, date }) => JSON.parse(await tools.get_flight_status({ flight_number, date })).status,
    ),
  );
  if (statuses.includes("landed") || statuses.includes("flying")) {
    return veto("part of this trip has been flown, so only a person can help: transfer the customer");
  }

  const summary = `Cancel all of ${reservation_id}. The refund goes to the original payment methods in 5 to 7 business days.`;
  const isRecent = Math.floor((Date.now() - Date.parse(`${created_at}-05:00`)) / 60_000) <= DAY_MINUTES;
  if (isRecent || statuses.includes("cancelled") || cabin === "business") return ok(summary);
  // The tool takes no reason, and only the customer knows it, so they declare it with their yes.
  if (insurance === "yes")
    return ok(`${summary}\nThis is a claim on your insurance: you declare that the reason is health or weather.`);
  return veto(
    "it cannot be cancelled: it is not business class, has no insurance, was booked over 24 hours ago, and has no " +
      "flight that the airline cancelled",
  );
};
