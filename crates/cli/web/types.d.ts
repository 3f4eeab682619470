// The parts of the API that the page uses. /openapi.json has the whole.

export interface Usage {
  input_tokens: number;
  output_tokens: number;
  cost_usd: number | null;
  cost_is_partial?: boolean;
}

export interface Session {
  id: string;
  name: string;
  agent: string;
  mode: string;
  origin: string;
  host: string;
  cwd: string;
  run: number;
  pid: number | null;
  holder_pid: number | null;
  pane: string | null;
  state: string;
  reason: string | null;
  detail: string | null;
  tool: string | null;
  last_words: string | null;
  context: { tokens: number; window: number | null } | null;
  since: string;
  until: string | null;
  attention: string;
  answerable: boolean;
  only_watched: boolean;
  for_job: boolean;
  adoptable: boolean;
  health: string;
  health_reason: string | null;
  health_detail: string | null;
  task: string;
  task_note: string | null;
  branch: string | null;
  pull_request: string;
  pull_request_number: number | null;
  pull_request_url: string | null;
  pull_request_error: string | null;
  queued: number;
  usage: Usage;
  auto: boolean;
  account: string | null;
  stale: boolean;
  via: string;
  max_tokens: number | null;
  max_cost_usd: number | null;
  max_memory: number | null;
  seen_at: string | null;
}

export interface Host {
  name: string;
  state: string;
  detail: string | null;
  seen_at: string | null;
  health_reason: string | null;
  health_detail: string | null;
}

export interface InboxItem {
  session: string;
  kind: string;
  request: string | null;
  message: string | null;
  notification: string | null;
  job: string | null;
  tool: string | null;
  detail: string;
  options: string[];
  directory: string | null;
  justification: string | null;
  questions: Question[];
  part: { number: number; of: number } | null;
  later_questions: Question[];
  since: string;
  next: string;
  next_parts: AdvicePart[];
  patch?: string | null;
}

export interface Question {
  text: string;
  header: string | null;
  options: Choice[];
  multiple: boolean;
  own: string;
  optional: boolean;
}

export interface Choice {
  label: string;
  description: string | null;
}

export interface Pick {
  options: number[];
  text: string | null;
}

export interface LogEvent {
  seq: number;
  at: string;
  session: string | null;
  kind: string;
  summary: string;
}

export interface Update {
  seq: number;
  at: string;
  whole: boolean;
  sessions: Session[];
  removed: string[];
  jobs: Job[];
  removed_jobs: string[];
  batches: Batch[] | null;
  inbox: InboxItem[] | null;
  events: LogEvent[];
  hosts: Host[] | null;
}

export interface SuggestedAction {
  kind: string;
  target: string | null;
  host?: string;
}

export type AdvicePart = { text: string } | { action: SuggestedAction };

export interface Job {
  name: string;
  batch: string;
  state: string;
  reason: string | null;
  detail: string;
  since: string;
  title: string;
  after: string[];
  agent: string;
  session: string | null;
  repository: string;
  branch: string;
  base_commit: string | null;
  commit: string | null;
  diff: { files: number; insertions: number; deletions: number } | null;
  rounds: number;
  check: { result: string; command: string | null; commit: string | null; exit_code: number | null };
  flags: string[];
  usage: Usage;
  pull_request: string | null;
  next: string;
  next_parts: AdvicePart[];
  stale: boolean;
}

export interface JobDetails extends Job {
  text: string;
  added_by: string;
  changed_tests: string[];
  changed_check: string[];
  review: { agent: string; commit: string; approved: boolean; text: string } | null;
  caps: { max_tokens: number | null; max_cost_usd: number | null };
}

export interface Batch {
  name: string;
  repository: string;
  target: string | null;
  parallel: number;
  max_tokens: number | null;
  max_cost_usd: number | null;
  stop_at: string | null;
  usage: Usage;
}

export interface Why {
  evidence: { source: string; says: string; since: string | null }[];
  earlier: LogEvent[];
  recent: LogEvent[];
  next: string;
  next_at: string | null;
}

export interface Attachment {
  id: string;
  name: string;
  size: number;
}

export interface Message {
  id: string;
  key: string | null;
  attachments?: Attachment[];
  command?: boolean;
  from: string;
  status: string;
  detail: string | null;
  text: string;
  reply: string | null;
  queued_at: string;
}

export interface LogEntry {
  at: string | null;
  speaker: string;
  text: string;
  markdown?: MarkdownNode[];
  is_cut: boolean;
  call?: string;
  failed?: boolean;
  patch?: string;
}

export interface LogPage {
  entries: LogEntry[];
  cursor: string;
  earlier: string | null;
  partial: MarkdownNode[] | null;
}

export type MarkdownNode = string | { tag: string; value?: string; children: MarkdownNode[] };

export interface Band {
  session: string;
  id: string;
  spans: { from: string; state: string; reason: string | null }[];
  recoveries: { at: string; summary: string }[];
}

export interface DailyUsage extends Usage {
  day: string;
  session: string;
}

export interface Headroom {
  used_percent: number;
  resets_at: string;
  seen_at: string;
}

export interface Account {
  account: string;
  limited: boolean;
  reason: string | null;
  until: string | null;
  short: Headroom | null;
  week: Headroom | null;
  sessions: string[];
  waiting: string[];
}

export interface Lane {
  name: string;
  pid: number | null;
  state: string;
  reason: string | null;
  since: string;
  health_detail: string | null;
  queued: number;
}

export interface Pool {
  processes: number;
  max_processes: number;
  lanes: Lane[];
}

export interface Team {
  name: string;
  path: string;
  agent: string;
  description: string;
  permissions: string;
}

export type Colour = number | [number, number, number];

export interface Run {
  text: string;
  width: number;
  ink?: Colour;
  paper?: Colour;
  marks?: string[];
}

export interface Picture {
  rows: (Run[] | null)[];
  application_keys: boolean;
  takes_paste: boolean;
  takes_wheel: boolean;
  rows_back: number;
  cursor: [row: number, col: number];
}

/** A part of the page. Whatever it starts ends when `signal` is aborted. */
export type View = (signal: AbortSignal, ...parameters: string[]) => HTMLElement;
