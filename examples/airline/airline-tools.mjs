// The airline's back end, with the tool names and arguments of τ-bench airline, and one more: get_flight_status.
// It refuses what cannot be done, such as a payment that falls short. It never asks whether the policy allows a call.
import { randomBytes } from "node:crypto";
import { NothingDoneError } from "archmax-runtime";
import { calculate } from "../retail/calculate.mjs";

const BAG_PRICE = 50;
const INSURANCE_PRICE = 30;

const object = (properties) => ({ type: "object", properties, required: Object.keys(properties) });
const listOf = (properties) => ({ type: "array", items: object(properties) });
const oneOf = (...values) => ({ type: "string", enum: values });
const text = { type: "string" };
const date = { type: "string", description: "YYYY-MM-DD" };
const cabin = oneOf("basic_economy", "economy", "business");
const flight = { flight_number: text, date };
const route = { origin: text, destination: text, date };
const passengers = listOf({ first_name: text, last_name: text, dob: date });
const bags = { total_baggages: { type: "integer" }, nonfree_baggages: { type: "integer" } };

const write = (description, properties, handler) => ({
  description,
  inputSchema: { ...object(properties), additionalProperties: false },
  handler,
});
const read = (...definition) => ({ ...write(...definition), readOnly: true });

const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);
const newId = () => randomBytes(3).toString("hex").toUpperCase();
const dayAfter = (day) => new Date(Date.parse(day) + 86_400_000).toISOString().slice(0, 10);

function refuse(reason) {
  throw new NothingDoneError(reason);
}

const rowOf = (table, id) => (id in table && !(id in Object.prototype) ? table[id] : refuse(`${id} not found.`));

/** The tools over `db`, which is `{ users, reservations, flights }`, at the time `now`. It keeps no count of seats sold. */
export function airlineTools(db, now) {
  function flightOn({ flight_number, date }) {
    const { dates, ...schedule } = rowOf(db.flights, flight_number);
    return { ...schedule, date, ...(Object.hasOwn(dates, date) ? dates[date] : { status: "not scheduled" }) };
  }

  function departures(origin, date) {
    const found = [];
    for (const flight_number in db.flights) {
      if (db.flights[flight_number].origin === origin) found.push(flightOn({ flight_number, date }));
    }
    return found.filter(({ status }) => status === "available");
  }

  function segment(wanted, cabin, seats) {
    const { flight_number, date, origin, destination, available_seats, prices } = flightOn(wanted);
    if (!(available_seats?.[cabin] >= seats)) refuse(`${flight_number} on ${date} has too few ${cabin} seats.`);
    return { flight_number, date, origin, destination, price: prices[cabin] };
  }

  /** A negative amount is a refund. A certificate is used up by any payment. */
  function charge(user_id, payments) {
    const user = structuredClone(rowOf(db.users, user_id));
    for (const { payment_id, amount } of payments) {
      const method = rowOf(user.payment_methods, payment_id);
      if (method.amount < amount) refuse(`${payment_id} holds only ${method.amount}.`);
      if (method.source === "gift_card") method.amount -= amount;
      if (method.source === "certificate") delete user.payment_methods[payment_id];
    }
    db.users[user_id] = user;
  }

  /** `changesOf` gives the new fields, and as `due` what they cost. */
  function amend({ reservation_id, payment_id }, changesOf) {
    const old = rowOf(db.reservations, reservation_id);
    const { due, ...changes } = changesOf(old);
    const payments = due ? [{ payment_id, amount: due }] : [];
    charge(old.user_id, payments);
    db.reservations[reservation_id] = { ...old, payment_history: [...old.payment_history, ...payments], ...changes };
    return db.reservations[reservation_id];
  }

  function book({ payment_methods, ...trip }) {
    const seats = trip.passengers.length;
    const flights = trip.flights.map((wanted) => segment(wanted, trip.cabin, seats));
    const each = sum(flights, "price") + (trip.insurance === "yes" ? INSURANCE_PRICE : 0);
    const price = each * seats + BAG_PRICE * trip.nonfree_baggages;
    if (sum(payment_methods, "amount") !== price) refuse(`The payments must add up to ${price}.`);
    charge(trip.user_id, payment_methods);
    const reservation_id = newId();
    db.users[trip.user_id].reservations.push(reservation_id);
    db.reservations[reservation_id] = {
      ...trip,
      reservation_id,
      flights,
      payment_history: payment_methods,
      created_at: now,
    };
    return db.reservations[reservation_id];
  }

  function changeFlights({ cabin, flights: wanted }, old) {
    const seats = old.passengers.length;
    const kept = ({ flight_number, date }) =>
      cabin === old.cabin && old.flights.find((held) => held.flight_number === flight_number && held.date === date);
    const flights = wanted.map((each) => kept(each) || segment(each, cabin, seats));
    return { cabin, flights, due: (sum(flights, "price") - sum(old.flights, "price")) * seats };
  }

  return {
    get_user_details: read("A user's profile, payment methods and reservation ids.", { user_id: text }, ({ user_id }) =>
      rowOf(db.users, user_id),
    ),
    get_reservation_details: read("A reservation.", { reservation_id: text }, ({ reservation_id }) =>
      rowOf(db.reservations, reservation_id),
    ),
    get_flight_status: read(
      "A flight on one date: its status, and its seats and prices if it is on sale.",
      flight,
      flightOn,
    ),
    list_all_airports: read("The code of every airport that has flights.", {}, () => {
      const codes = new Set();
      for (const number in db.flights) codes.add(db.flights[number].origin).add(db.flights[number].destination);
      return [...codes].sort();
    }),
    search_direct_flight: read(
      "The direct flights on sale between two airports.",
      route,
      ({ origin, destination, date }) => departures(origin, date).filter((found) => found.destination === destination),
    ),
    search_onestop_flight: read(
      "The pairs of flights on sale between two airports.",
      route,
      ({ origin, destination, date }) =>
        departures(origin, date).flatMap((first) => {
          const [lands, nextDay] = first.scheduled_arrival_time_est.split("+");
          return departures(first.destination, nextDay ? dayAfter(date) : date)
            .filter((second) => second.destination === destination && second.scheduled_departure_time_est > lands)
            .map((second) => [first, second]);
        }),
    ),
    calculate: read("Work out a sum of numbers with + - * / and brackets.", { expression: text }, ({ expression }) =>
      calculate(expression),
    ),
    transfer_to_human_agents: write("Hand the conversation to a person.", { summary: text }, () => "Transferred."),

    book_reservation: write(
      "Book a trip. The payments must add up to its price.",
      {
        user_id: text,
        origin: text,
        destination: text,
        flight_type: oneOf("one_way", "round_trip"),
        cabin,
        flights: listOf(flight),
        passengers,
        payment_methods: listOf({ payment_id: text, amount: { type: "number" } }),
        ...bags,
        insurance: oneOf("yes", "no"),
      },
      book,
    ),
    update_reservation_flights: write(
      "Change a reservation's flights or cabin. List every flight of the trip, the unchanged ones too.",
      { reservation_id: text, cabin, flights: listOf(flight), payment_id: text },
      (input) => amend(input, (old) => changeFlights(input, old)),
    ),
    update_reservation_baggages: write(
      "Set a reservation's checked bags: how many in all, and how many of those are paid for.",
      { reservation_id: text, ...bags, payment_id: text },
      ({ total_baggages, nonfree_baggages, ...input }) =>
        amend(input, (old) => {
          const due = BAG_PRICE * Math.max(0, nonfree_baggages - old.nonfree_baggages);
          return { total_baggages, nonfree_baggages, due };
        }),
    ),
    update_reservation_passengers: write(
      "Replace a reservation's passengers.",
      { reservation_id: text, passengers },
      (input) => amend(input, () => ({ passengers: input.passengers })),
    ),
    cancel_reservation: write("Cancel a whole reservation, and refund it.", { reservation_id: text }, (input) =>
      amend(input, ({ payment_history: paid }) => ({
        status: "cancelled",
        payment_history: [...paid, ...paid.map(({ payment_id, amount }) => ({ payment_id, amount: -amount }))],
      })),
    ),
    send_certificate: write(
      "Give a user a travel certificate.",
      { user_id: text, amount: { type: "number" } },
      ({ user_id, amount }) => {
        const id = `certificate_${newId()}`;
        const user = rowOf(db.users, user_id);
        db.users[user_id] = {
          ...user,
          payment_methods: { ...user.payment_methods, [id]: { id, source: "certificate", amount } },
        };
        return `Sent ${id}, worth ${amount}.`;
      },
    ),
  };
}
