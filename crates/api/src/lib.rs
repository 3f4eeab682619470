//! Wire types and a client for the dogwatch API.
