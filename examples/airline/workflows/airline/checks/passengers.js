/** A booking has at most five passengers, each with a name and a date of birth. Their number never changes. */
const MOST = 5;

/** The customer is shown these, so they may hold nothing that breaks a line or hides characters. */
const isLine = (text) => text.trim() !== "" && !/[\p{C}\p{Zl}\p{Zp}]/u.test(text);

export default async ({ input: { reservation_id, passengers }, tools }) => {
  if (reservation_id !== undefined) {
    const { length } = JSON.parse(await tools.get_reservation_details({ reservation_id })).passengers;
    if (passengers.length !== length) return veto(`nobody can change the number of passengers, which is ${length}`);
  }
  if (passengers.length < 1 || passengers.length > MOST) return veto(`a reservation has from 1 to ${MOST} passengers`);
  if (!passengers.every(({ first_name, last_name, dob }) => [first_name, last_name, dob].every(isLine))) {
    return veto("each passenger needs a first name, a last name and a date of birth, each on one line");
  }
  const people = passengers.map(({ first_name, last_name, dob }) => `${first_name} ${last_name} (born ${dob})`);
  return ok(
    `${reservation_id ? `Change the passengers of ${reservation_id} to` : "Passengers"}: ${people.join(", ")}.`,
  );
};
