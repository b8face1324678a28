/** Only a flight on sale can be booked. A change keeps the trip's ends and type, and basic economy keeps its flights. */
const nameOf = ({ flight_number, date }) => `${flight_number} on ${date}`;
const namesOf = (flights) => flights.map(nameOf).sort().join();

/** Whether the flights make one journey to the destination, and on a round trip back again. */
function makeTrip(flights, { origin, destination, flight_type }) {
  const stops = [origin, ...flights.map((flight) => flight.destination)];
  return (
    flights.every((flight, index) => flight.origin === stops[index]) &&
    stops.includes(destination) &&
    stops.at(-1) === (flight_type === "round_trip" ? origin : destination)
  );
}

export default async ({ input, tools }) => {
  const { reservation_id, cabin } = input;
  if (input.flights.length === 0) return veto("a reservation needs a flight");
  const flights = await Promise.all(
    input.flights.map(async ({ flight_number, date }) =>
      JSON.parse(await tools.get_flight_status({ flight_number, date })),
    ),
  );
  const old = reservation_id && JSON.parse(await tools.get_reservation_details({ reservation_id }));

  if (old && namesOf(flights) !== namesOf(old.flights)) {
    if (old.cabin === "basic_economy") return veto("the flights of a basic economy reservation cannot be changed");
    if (!makeTrip(flights, old)) {
      const trip = `a ${old.flight_type.replace("_", " ")} from ${old.origin} to ${old.destination}`;
      return veto(`a change must keep the origin, destination and trip type: list, in order, all flights of ${trip}`);
    }
  }

  // A flight that is kept, in the same cabin, keeps its price.
  const held = old?.cabin === cabin ? old.flights : [];
  const lines = [];
  let fare = 0;
  for (const flight of flights) {
    const kept = held.find((each) => nameOf(each) === nameOf(flight));
    if (!kept && flight.status !== "available")
      return veto(`${nameOf(flight)} cannot be booked: it is ${flight.status}`);
    const price = kept?.price ?? flight.prices[cabin];
    fare += price;
    lines.push(`${nameOf(flight)}, ${flight.origin} to ${flight.destination}, $${price} a passenger`);
  }

  const inCabin = `in ${cabin.replace("_", " ")}`;
  if (!old)
    return ok(
      [`Book these flights ${inCabin}, ${input.insurance === "yes" ? "with" : "without"} insurance:`, ...lines].join(
        "\n",
      ),
    );
  const due = (fare - old.flights.reduce((sum, { price }) => sum + price, 0)) * old.passengers.length;
  const difference = `You ${due < 0 ? "get back" : "pay"} $${Math.abs(due)}.`;
  return ok([`Change ${reservation_id} to these flights ${inCabin}:`, ...lines, difference].join("\n"));
};
