// Reading a unified diff, as git writes it or as an agent's edit is given.

/** @typedef {{ kind: string, text: string, number: number | null }} Line A removed one has its old number. */
/** @typedef {{ heading: string, lines: Line[] }} Hunk */
/**
 * @typedef {object} ChangedFile
 * @property {string} path
 * @property {string[]} notes such as "new" or "binary"
 * @property {Hunk[]} hunks
 * @property {number} added
 * @property {number} removed
 */

const NESTED = "Nested repository: ";
const RANGES = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
/** @type {[header: RegExp, note: (rest: string) => string][]} */
const NOTES = [
  [/^new file mode (\d+)/, (mode) => ({ 120000: "new link", 100755: "new, executable" })[mode] ?? "new"],
  [/^deleted file mode (\d+)/, () => "deleted"],
  [/^new mode (\d+)/, (mode) => `mode ${mode.slice(-3)}`],
  [/^rename from (.*)/, (path) => `renamed from ${unquote(path)}`],
  [/^copy from (.*)/, (path) => `copied from ${unquote(path)}`],
  [/^(Binary files|GIT binary patch)/, () => "binary"],
];
/** @type {Record<string, string>} */
const ESCAPES = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** @param {string} text */
export function parsePatch(text) {
  const rows = text.replace(/\n$/, "").split("\n");
  /** @type {ChangedFile[]} */
  const files = [];
  /** @param {string} path */
  const begin = (path) => files[files.push({ path, notes: [], hunks: [], added: 0, removed: 0 }) - 1];
  let isInGitHeader = false;
  for (let at = 0; at < rows.length; at++) {
    const row = rows[at];
    const file = files.at(-1);
    if (row.startsWith("diff --git ")) {
      // The two paths are the same, unless a later line gives the new one.
      const both = row.slice("diff --git ".length);
      begin(pathOf(both.slice(Math.ceil(both.length / 2))));
      isInGitHeader = true;
    } else if (startsFile(rows, at)) {
      const [from, to] = [row, rows[++at]].map((it) => it.slice(4).replace(/\t.*/, ""));
      const named = isInGitHeader && file ? file : begin("");
      named.path = pathOf(to === "/dev/null" ? from : to);
      if (!isInGitHeader && [from, to].includes("/dev/null"))
        named.notes.push(to === "/dev/null" ? "deleted" : "new");
      isInGitHeader = false;
    } else if (row.startsWith(NESTED)) {
      begin(row.slice(NESTED.length)).notes.push("nested repository, not shown");
    } else if (row.startsWith("@@")) {
      at = readHunk(rows, at, file ?? begin(""));
    } else if (file && /^(rename|copy) to /.test(row)) {
      file.path = unquote(row.replace(/^\w+ to /, ""));
    } else if (file && isInGitHeader) {
      file.notes.push(...NOTES.flatMap(([header, note]) => header.exec(row)?.slice(1).map(note) ?? []));
    }
  }
  files.forEach(hideReturns);
  return files;
}

/**
 * @param {string[]} rows
 * @param {number} at
 */
function startsFile(rows, at) {
  return rows[at].startsWith("--- ") && rows[at + 1]?.startsWith("+++ ");
}

/**
 * @param {string[]} rows
 * @param {number} start
 * @param {ChangedFile} file
 * @returns {number} its last row
 */
function readHunk(rows, start, file) {
  const ranges = RANGES.exec(rows[start]);
  let [old, oldLeft, now, nowLeft] = (ranges?.slice(1) ?? []).map((it) => Number(it ?? 1));
  /** @type {Line[]} */
  const lines = [];
  let at = start + 1;
  for (; at < rows.length; at++) {
    const kind = rows[at][0] ?? " ";
    // With counts, a removed line that starts with "--" can't pass for a header.
    const isOver = ranges
      ? oldLeft <= 0 && nowLeft <= 0
      : startsFile(rows, at) && rows[at + 2]?.startsWith("@@");
    if (kind !== "\\" && (isOver || !" +-".includes(kind))) break;
    lines.push({
      kind,
      text: rows[at].slice(1),
      number: !ranges || kind === "\\" ? null : kind === "-" ? old : now,
    });
    if (" -".includes(kind)) [old, oldLeft] = [old + 1, oldLeft - 1];
    if (" +".includes(kind)) [now, nowLeft] = [now + 1, nowLeft - 1];
    file.added += Number(kind === "+");
    file.removed += Number(kind === "-");
  }
  file.hunks.push({ heading: rows[start], lines });
  return at - 1;
}

/**
 * A file with Windows line ends reads like any other. Where they are mixed, they may be the change.
 * @param {ChangedFile} file
 */
function hideReturns({ hunks }) {
  const lines = hunks.flatMap((hunk) => hunk.lines);
  const isEnded = (/** @type {number} */ at) => lines[at].kind !== "\\" && lines[at + 1]?.kind !== "\\";
  const isUniform = lines.every((line, at) => !isEnded(at) || line.text.endsWith("\r"));
  lines.forEach((line) => (line.text = line.text.replace(/\r$/, isUniform ? "" : "␍")));
}

/** @param {string} given */
function pathOf(given) {
  return unquote(given).replace(/^[ab]\//, "");
}

/**
 * Git writes an unusual name as a string of C, with its bytes in octal.
 * @param {string} name
 */
function unquote(name) {
  if (!name.startsWith('"')) return name;
  return name.slice(1, -1).replace(/((?:\\[0-7]{3})+)|\\(.)/g, (_, octal, escaped) => {
    if (!octal) return ESCAPES[escaped] ?? escaped;
    const digits = /** @type {string} */ (octal).split("\\").slice(1);
    return new TextDecoder().decode(Uint8Array.from(digits, (it) => parseInt(it, 8)));
  });
}
