#!/usr/bin/env bash
# The first inputs of each target, made from what the tests already have.
# scripts/fuzz calls seed_TARGET at the top of the checkout, with an empty folder in $seeds.

recordings=crates/agents/tests/recordings

add_seed() {
  cat >"$(mktemp -p "${seeds:?}")"
}

# Each string of a Rust file, with its escapes undone.
add_strings_of() {
  local string
  grep -ohE '"([^"\\]|\\.)+"' "$@" | sed -E 's/\\u\{([0-9a-f]+)\}/\\U\1/g' | sort -u | while read -r string; do
    LC_ALL=C.UTF-8 printf %b "${string:1:-1}" | add_seed
  done
}

# Standard input under a heading. Its beginnings too, since a short input runs faster.
add_recording() {
  local heading=$1 recording length
  recording=$(cat)
  for length in 8 16 32 64 1000; do
    head -n "$length" <<<"$heading"$'\n'"$recording" | add_seed
  done
}

# The lines of a file, each as the value of that key.
under() {
  sed "s/.*/{\"$1\":&}/" "$2"
}

seed_frames() {
  local message length
  cat crates/holder/tests/version-1/{to,from}-holder.jsonl | while read -r message; do
    printf %s "$message" | add_seed
    printf -v length '\\x%02x' "${#message}"
    printf '\0\0\0\0%b%s\1\0\0\0\4keys' "$length" "$message" | add_seed
  done
}

seed_spool() {
  add_seed <crates/holder/tests/version-1/spool.1
  sed 's/^/\f/' crates/holder/tests/version-1/spool.1 | add_seed
}

seed_terminal() {
  add_strings_of crates/holder/src/{terminal,keys}/tests.rs
}

seed_reset_time() {
  add_strings_of crates/agents/src/reset_time/tests.rs
}

seed_protocols() {
  local start
  for start in new resumed forked; do
    add_recording "acp $start" <$recordings/acp.jsonl
    add_recording "codex $start" <$recordings/codex-frames.jsonl
    add_recording "gemini $start" <$recordings/gemini.jsonl
    add_recording "opencode $start" <$recordings/opencode.jsonl
    add_recording "opencode restarted $start" <$recordings/opencode-2.jsonl
  done
}

seed_followers() {
  local screen
  add_recording "claude headless" <$recordings/claude-headless.jsonl
  add_recording "claude terminal" <$recordings/claude-terminal.jsonl
  add_recording "claude found" <$recordings/claude-terminal.jsonl
  add_recording "codex found" <$recordings/codex-rollout.jsonl
  under frame <(head -n 3 $recordings/codex-frames.jsonl) | cat - $recordings/codex-rollout.jsonl | add_recording codex
  add_recording gemini <$recordings/gemini.jsonl
  under said crates/agents/tests/version-1/said.jsonl | add_recording acp
  under kept crates/agents/tests/version-1/journal.jsonl | add_recording acp

  # No fixture has a screen.
  for screen in '● hi\n✻ Thinking… (3s)\n────\n❯ «Try this\n────\n  esc to interrupt' \
    '────\n Bash command\n ls\n Do you want to proceed?\n ❯ 1. Yes\n   2. No\n esc to cancel' \
    '• Working (3s • esc to interrupt)\n\n› «Ask Codex\n\n  ? for shortcuts' \
    '  Would you like to run the following command?\n  $ ls\n› 1. Yes\n  2. No\n  Press enter to confirm or esc to cancel'; do
    screen="{\"screen\":\"$screen\"}"
    { head -n 2 $recordings/claude-terminal.jsonl && echo "$screen"; } | add_recording "claude terminal"
    { head -n 2 $recordings/codex-rollout.jsonl && echo "$screen"; } | add_recording "codex found"
  done
}
