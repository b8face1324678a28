import fc from "fast-check";
import { expect, it } from "vitest";
import { InvalidInputError } from "../../src/base/errors.js";
import type { SessionHead, SessionQuery, SessionStatus, SessionStore } from "../../src/store/port.js";
import type { Handles } from "./store-fixtures.js";
import { awkwardText, erase, headOf, save } from "./store-fixtures.js";

const optional = <Value>(value: fc.Arbitrary<Value>): fc.Arbitrary<Value | undefined> =>
  fc.oneof(fc.constant(undefined), value);
const person = fc.constantFrom("ann", "Ann", "", "all", "open", awkwardText, awkwardText.toWellFormed());
const status = fc.constantFrom<SessionStatus>("running", "awaiting_decision", "completed", "failed");
const workflow = fc.constantFrom("v", "w");
const time = fc.integer({ min: 0, max: 12 });

const headFields = fc.record({
  workflow,
  status,
  principal: optional(person),
  parentSessionId: optional(fc.constantFrom("p", "q")),
  createdAt: time,
  updatedAt: time,
  approvers: optional(fc.array(person, { maxLength: 3 })),
  asked: optional(fc.array(fc.array(person, { maxLength: 2 }), { maxLength: 2 })),
  wakeAt: optional(time),
});

const filters = fc.record(
  {
    workflow,
    statuses: fc.array(status, { maxLength: 3 }),
    principal: person,
    parentSessionId: fc.constantFrom("p", null),
    decidableBy: fc.oneof(person, fc.array(person, { maxLength: 3 }), fc.constant(true as const)),
    askedOf: fc.array(person, { maxLength: 3 }),
    dueBy: time,
    updatedBefore: time,
  },
  { noNullPrototype: true },
);

/** Up to three filters, since more of them match nothing. */
const queries: fc.Arbitrary<SessionQuery> = fc
  .tuple(
    filters.chain((all) => fc.subarray(Object.entries(all), { maxLength: 3 })),
    fc.constantFrom(undefined, "newest", "waiting", "due"),
    fc.integer({ min: 1, max: 20 }),
  )
  .map(([entries, order, limit]) => ({ ...Object.fromEntries(entries), order, limit }))
  .filter(({ decidableBy, askedOf }) => decidableBy === undefined || askedOf === undefined);

function matches(head: SessionHead, query: SessionQuery): boolean {
  const { decidableBy: by, askedOf } = query;
  const { approvers, asked = [], wakeAt = Number.POSITIVE_INFINITY } = head;
  const lists = (names: readonly string[]) => (list?: string[]) =>
    list?.length === 0 || list?.some((name) => names.includes(name));
  return [
    query.workflow === undefined || head.workflow === query.workflow,
    query.statuses === undefined || query.statuses.includes(head.status),
    query.principal === undefined || head.principal === query.principal,
    query.parentSessionId === undefined || (head.parentSessionId ?? null) === query.parentSessionId,
    by === undefined || (by === true ? approvers : lists([by].flat())(approvers)),
    askedOf === undefined || [approvers, ...asked].some(lists(askedOf)),
    query.dueBy === undefined || wakeAt <= query.dueBy,
    query.updatedBefore === undefined || head.updatedAt < query.updatedBefore,
    query.order !== "due" || head.wakeAt !== undefined,
  ].every(Boolean);
}

async function listAll(store: SessionStore, query: SessionQuery): Promise<SessionHead[]> {
  const { heads, next } = await store.list(query);
  expect(heads.length).toBeLessThanOrEqual(query.limit);
  if (next === undefined) return heads;
  expect(heads).toHaveLength(query.limit);
  return [...heads, ...(await listAll(store, { ...query, cursor: next }))];
}

export function listSuite(handles: Handles): void {
  it("pages through exactly the sessions that match, in order, by their latest heads", async () => {
    let heads: SessionHead[] = [];
    for (const seed of [1, 2]) {
      heads = fc.sample(headFields, { seed, numRuns: 80 }).map((fields, index) => headOf(`s${index}`, fields));
      await Promise.all(heads.map((head) => save(handles.store, head.sessionId, { head })));
    }
    const ids = (some: SessionHead[]): string[] => some.map((head) => head.sessionId).sort();
    await fc.assert(
      fc.asyncProperty(queries, async (query) => {
        const found = await listAll(handles.other, query);
        expect(ids(found)).toEqual(ids(heads.filter((head) => matches(head, query))));
        const ranks = found.map(
          (head) => ({ newest: -head.createdAt, waiting: head.updatedAt, due: head.wakeAt })[query.order ?? "newest"],
        );
        expect(ranks).toEqual(ranks.toSorted((left = 0, right = 0) => left - right));
      }),
      { seed: 1, numRuns: 400 },
    );
  });

  it("does not shift a page when sessions are added", async () => {
    const { store } = handles;
    const add = (createdAt: number): Promise<void> =>
      save(store, `s${createdAt}`, { head: headOf(`s${createdAt}`, { createdAt }) });
    await Promise.all([1, 2, 3, 4].map(add));
    const { next } = await store.list({ limit: 2 });
    await add(5);
    const page = await store.list({ limit: 2, cursor: next });
    expect([page.heads.map((head) => head.sessionId), page.next]).toEqual([["s2", "s1"], undefined]);
  });

  it("refuses a cursor or a limit that makes no sense", async () => {
    const { store } = handles;
    await Promise.all([save(store, "a"), save(store, "b")]);
    const { next } = await store.list({ limit: 1 });
    const cursors = ["", "nonsense", awkwardText, `${next}!`].map((cursor) => ({ limit: 1, cursor }));
    const others: SessionQuery[] = [{ limit: 1, cursor: next, order: "waiting" }, { limit: 0 }, { limit: 1.5 }];
    for (const query of [...cursors, ...others]) await expect(store.list(query)).rejects.toThrow(InvalidInputError);
  });
}

export function searchSuite(handles: Handles): void {
  const found = async (search: string, query: Partial<SessionQuery> = {}) =>
    (await handles.other.list({ search, limit: 10, ...query })).heads.map(({ sessionId }) => sessionId);
  const put = (id: string, texts: string[], createdAt = 1) =>
    save(handles.store, id, { head: headOf(id, { texts, createdAt }) });

  it("finds words in any case, with or without accents, and takes no character as an operator", async () => {
    await put("a", ["Zoë Müller", "zoe@example.com", "ORD-1234", "東京都の注文"]);
    await put("b", ["zoe@other.org", "bob@example.com", awkwardText], 2);
    const expected = {
      ZOE: ["b", "a"],
      "mull zoë": ["a"],
      "zoe@example.com": ["a"],
      "zoe@ex": ["a"],
      "example.com": ["b", "a"],
      "#1234": ["a"],
      "ord-1235": [],
      "com-ord": [],
      京都: ["a"],
      "%": [],
      z_e: [],
      " ": ["b", "a"],
      [awkwardText]: ["b"],
    };
    for (const [search, ids] of Object.entries(expected)) expect([search, await found(search)]).toEqual([search, ids]);
    expect(await found("zoe", { workflow: "another" })).toEqual([]);
    await expect(found("x".repeat(201))).rejects.toThrow(InvalidInputError);
  });

  it("finds what a head holds now, a page at a time", async () => {
    const text = fc.array(fc.constantFrom("a", "ab", "b", "7"), { maxLength: 3 }).map((words) => words.join("-"));
    const changes = fc.array(fc.tuple(fc.constantFrom("p", "q", "r"), fc.option(fc.array(text, { maxLength: 2 }))));
    const now = new Map<string, string[]>();
    const property = fc.asyncProperty(changes, text.filter(Boolean), async (made, search) => {
      for (const [id, texts] of made) {
        await (texts ? put(id, texts, id.charCodeAt(0)) : erase(handles.store, id));
        now.set(id, texts ?? []);
      }
      const ids: string[] = [];
      let cursor: string | undefined;
      do {
        const page = await handles.other.list({ search, limit: 1, cursor });
        ids.push(...page.heads.map(({ sessionId }) => sessionId));
        cursor = page.next;
      } while (cursor);
      expect(ids).toEqual(
        ["r", "q", "p"].filter((id) => now.get(id)?.some((held) => `-${held}`.includes(`-${search}`))),
      );
    });
    await fc.assert(property, { seed: 1, numRuns: 25 });
  });
}
