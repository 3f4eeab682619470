//! A mock model server and a sandbox for the tests of dogwatch.
