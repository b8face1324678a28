import { airlineTools } from "./airline-tools.mjs";

/** The flights' statuses in the database are those of this moment. */
const NOW = "2024-05-15T15:00:00";

/** τ-bench's tools refuse a call with a sentence that starts so. */
export const wasRefused = (result) => result === undefined || result.isError || result.text.startsWith("Error");

/** The runtime's options for an airline whose database starts as `initial`. */
export function airlineOptions(initial) {
  const db = {};
  // A write replaces a record and never changes one, so a table that inherits the first one's rows is a fresh copy.
  const startAgain = () => {
    for (const table of ["users", "reservations", "flights"]) db[table] = Object.create(initial[table]);
  };
  startAgain();

  /** Keeps the database as the recorded agent left it, so that a later call is checked against what was true then. */
  function onWrite({ tool, args, result }) {
    if (wasRefused(result)) return;
    if (tool === "send_certificate") {
      const [id] = /certificate_\w+/.exec(result.text) ?? [];
      const user = db.users[args.user_id];
      const payment_methods = { ...user.payment_methods, [id]: { id, source: "certificate", amount: args.amount } };
      db.users[args.user_id] = { ...user, payment_methods };
    } else if (tool.includes("reservation")) {
      const reservation = JSON.parse(result.text);
      // τ-bench's back end charges for a change of cabin, and goes on answering with the old one.
      const { cabin } = "cabin" in args ? args : db.reservations[args.reservation_id];
      db.reservations[reservation.reservation_id] = { ...reservation, cabin };
    }
  }

  return {
    clock: `${NOW}-05:00`,
    tools: airlineTools(db, NOW),
    audit() {
      startAgain();
      return { onWrite };
    },
  };
}
