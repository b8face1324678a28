import { deathSuite } from "../support/death-suite.js";

deathSuite(() => "");
