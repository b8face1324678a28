/** Every change needs the user id first. It is taken from the customer's own messages, which the model cannot write. */
export default async ({ input, messages, tools }) => {
  const { reservation_id } = input;
  const { user_id, status } =
    reservation_id === undefined ? input : JSON.parse(await tools.get_reservation_details({ reservation_id }));
  const said = messages.filter(({ role }) => role === "user").flatMap(({ text }) => text.toLowerCase().split(/\W+/));
  if (!said.includes(user_id.toLowerCase())) {
    return veto("the customer has not given the id of the user whom this is for; ask for their user id");
  }
  return status === "cancelled" ? veto(`${reservation_id} is already cancelled`) : ok();
};
