// What the routes of `src/web/start` return.

import type { Job, Session } from "./types.js";

export interface HostChoice {
  name: string;
  is_local: boolean;
  obstacle: string | null;
}

export interface Project {
  directory?: string;
  repository: string | null;
  check: string | null;
}

export interface Agent {
  name: string;
  profile_of: string | null;
  is_plain: boolean;
  presets?: Presets;
}

export interface Presets {
  keys: string[];
  directory: string | null;
  headless: boolean;
  worktree: boolean;
  until_done: boolean;
}

export interface Offer {
  projects: Required<Project>[];
  agents: Agent[];
  environment: string;
}

export interface Launched {
  session: Session;
  notices: string[];
  failure: string | null;
}

export interface Added {
  added: Job[];
  known: string[];
  notices: string[];
  is_checklist: boolean;
}
