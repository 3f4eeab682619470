// As much of OpenCode's runtime as the plugin uses.

declare module "bun:sqlite" {
  export class Database {
    query(this: Database, sql: string): unknown;
    run(sql: string): unknown;
  }
}

declare module "node:process" {
  export const env: Record<string, string | undefined>;
}
