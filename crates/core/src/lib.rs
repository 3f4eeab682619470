//! The decisions of dogwatch, as a pure function.
