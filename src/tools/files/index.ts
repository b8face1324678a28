import type { FileToolContext, Tool } from "../tool.js";
import { copyFile } from "./copy-file.js";
import { editFile } from "./edit-file.js";
import { glob } from "./glob.js";
import { grep } from "./grep.js";
import { ls } from "./ls.js";
import { moveFile } from "./move-file.js";
import { readFile } from "./read-file.js";
import { removeFile } from "./remove-file.js";
import { writeFile } from "./write-file.js";

export const fileTools: readonly Tool<FileToolContext>[] = [
  ls,
  readFile,
  writeFile,
  editFile,
  copyFile,
  moveFile,
  removeFile,
  glob,
  grep,
];
