import { test } from "vitest";
import { noticesSurviveKills } from "../support/notice-suite.js";
import { postgresForThisFile } from "./cluster.js";

const postgres = postgresForThisFile();

test("notices survive kill -9, and two workers send them in order", async () =>
  noticesSurviveKills({ ARCHMAX_DATABASE_URL: await postgres.createDatabase() }));
