// Colours for code: comments, strings, numbers, keywords and names, by one pattern for each family of languages.

import { make } from "./dom.js";

/** @typedef {[kind: string, text: string]} Token */

/** In characters. More is generated or minified, and is left plain. */
const LONGEST = 500_000;

const raw = String.raw;
const SLASHES = raw`//.*|/\*[^]*?(?:\*/|$)`;
const HASH = raw`(?<![^\s;])#.*`;
const DOUBLE = raw`"(?:\\[^]|[^"\\\n])*"?`;
const SINGLE = raw`(?<![\w]{3})'(?:\\.|[^'\\\n])*'?`;
const CHARACTER = raw`'(?:\\.[^'\n]{0,8}|[^'\\\n])'`;
const QUOTES = `${DOUBLE}|${SINGLE}`;
const TRIPLE = raw`"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)`;
const BACKTICK = raw`\x60(?:\\[^]|[^\x60\\])*\x60?`;
const NUMBER = raw`\b\d[\w.]*`;
const CALL = raw`\b[A-Za-z_]\w*(?=!?\()`;
const TYPE = raw`\b[A-Z]\w*`;
const FLOW = "if else for while do break continue return true false";
const OBJECTS = `${FLOW} switch case default try catch finally throw new this class enum interface extends import
  implements public private protected static const void null`;
const SQL = `add alter and as by create default delete drop from group in index insert into is join key left limit
  not null on or order primary references select set table update values where with`;

/** @param {string} list */
const anyOf = (list) => raw`(?<![\w.$-])(?:${list.trim().split(/\s+/).join("|")})\b`;

/**
 * @param {string} comment
 * @param {string} string
 * @param {string} keywords
 */
const code = (comment, string, keywords) => ({
  comment,
  string,
  keyword: anyOf(keywords),
  number: NUMBER,
  type: TYPE,
  call: CALL,
});

/** @type {[names: string, patterns: Record<string, string>][]} Of two that match in one place, the first wins. */
const FAMILIES = [
  [
    "rs rust",
    code(
      SLASHES,
      `${DOUBLE}|${CHARACTER}`,
      `${FLOW} as async await const crate dyn enum fn impl in let loop match mod move mut pub ref self static struct
       super trait type unsafe use where`,
    ),
  ],
  [
    "js mjs cjs jsx ts mts tsx javascript typescript vue svelte",
    code(
      SLASHES,
      `${QUOTES}|${BACKTICK}`,
      `${OBJECTS} as async await delete export from function in instanceof let of type typeof undefined var yield`,
    ),
  ],
  [
    "go golang",
    code(
      SLASHES,
      `${DOUBLE}|${CHARACTER}|${BACKTICK}`,
      `${FLOW} case chan const default defer func go import interface map nil package range select struct switch type var`,
    ),
  ],
  [
    "c h cc cpp cxx hpp c++ cs csharp java kt kts kotlin swift scala dart php zig m proto",
    code(
      SLASHES,
      `${TRIPLE}|${QUOTES}`,
      `${OBJECTS} async auto await bool char define double final float fn fun func function guard include int let long
       namespace nil nullptr override package sizeof struct template typedef unsigned using val var virtual when`,
    ),
  ],
  [
    "py pyi python",
    code(
      HASH,
      `${TRIPLE}|${QUOTES}`,
      `${FLOW} False None True and as assert async await class def del elif except finally from import in is lambda not
       or pass raise self try with yield`,
    ),
  ],
  [
    "rb ruby ex exs elixir pl perl r",
    code(
      HASH,
      QUOTES,
      `${FLOW} begin case class def defmodule elsif end ensure fn module my nil require rescue self sub unless when yield`,
    ),
  ],
  ["lua hs haskell", code("--.*", QUOTES, `${FLOW} data end function import in let local nil of then where`)],
  [
    "sh bash zsh fish shell console dockerfile makefile mk",
    {
      comment: HASH,
      string: QUOTES,
      keyword: anyOf(`if then elif else fi for in while until do done case esac function export local return
        FROM RUN COPY ENV CMD WORKDIR ENTRYPOINT`),
      type: raw`\$\{?\w+\}?`,
    },
  ],
  [
    "sql",
    {
      comment: "--.*",
      string: QUOTES,
      keyword: anyOf(`${SQL} ${SQL.toUpperCase()}`),
      number: NUMBER,
    },
  ],
  [
    "json jsonc jsonl toml yaml yml ini cfg conf env tf",
    {
      comment: raw`${HASH}|(?<!\S)//.*`,
      call: raw`"[^"\\\n]*"(?=:)|(?<![\w.-])[\w.-]+(?= ?=|:\s|:$)`,
      string: QUOTES,
      keyword: anyOf("true false null"),
      number: NUMBER,
    },
  ],
  [
    "css scss less",
    {
      comment: raw`/\*[^]*?(?:\*/|$)`,
      string: QUOTES,
      keyword: raw`@[\w-]+`,
      call: raw`(?<![\w-])[\w-]+(?=:\s)`,
      number: raw`#[\da-fA-F]{3,8}\b|${NUMBER}`,
    },
  ],
  [
    "html htm xml svg",
    {
      comment: raw`<!--[^]*?(?:-->|$)`,
      string: `(?<==)(?:${QUOTES})`,
      keyword: raw`</?[\w:-]+|/?>`,
      call: raw`(?<![\w:-])[\w:-]+(?==)`,
    },
  ],
  ["md markdown", { keyword: raw`(?<![^\n])#+ .*`, string: raw`\x60[^\x60\n]+\x60` }],
  ["diff patch", { string: raw`(?<![^\n])\+.*`, keyword: raw`(?<![^\n])-.*`, comment: raw`(?<![^\n])@@.*` }],
];

const LANGUAGES = new Map(
  FAMILIES.flatMap(([names, patterns]) => {
    const groups = Object.values(patterns).map((pattern) => `(${pattern})`);
    const language = { kinds: Object.keys(patterns), pattern: new RegExp(groups.join("|"), "g") };
    return names.split(" ").map((name) => [name, language]);
  }),
);

/**
 * @param {string} text
 * @param {string} name of a language or of a file
 * @returns {Token[][]} for each line
 */
export function tokenize(text, name) {
  const language = LANGUAGES.get(name.toLowerCase().split(/[./]/).at(-1) ?? "");
  /** @type {Token[][]} */
  const lines = [[]];
  /** @type {(kind: string, piece: string) => void} */
  const add = (kind, piece) =>
    piece.split("\n").forEach((part, place) => {
      if (place > 0) lines.push([]);
      if (part) lines[lines.length - 1].push([kind, part]);
    });
  let end = 0;
  for (const found of language && text.length <= LONGEST ? text.matchAll(language.pattern) : []) {
    add("", text.slice(end, found.index));
    add(language?.kinds[found.indexOf(found[0], 1) - 1] ?? "", found[0]);
    end = found.index + found[0].length;
  }
  add("", text.slice(end));
  return lines;
}

/** @param {Token[]} tokens */
export function coloured(tokens) {
  return tokens.map(([kind, text]) => (kind ? make("span", `is-${kind}`, text) : text));
}
