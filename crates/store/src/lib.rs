//! The SQLite store of dogwatch.
