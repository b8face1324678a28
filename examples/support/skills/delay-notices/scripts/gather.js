// One child session for each order, four at a time.
await Promise.all(
  args.variables.order_ids.map(async (order_id) => {
    const { returns } = JSON.parse(await tools.archmaxWorkflowDelayFacts({ order_id }));
    return { order_id, ...returns };
  }),
);
