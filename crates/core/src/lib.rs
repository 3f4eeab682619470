//! The decisions of dogwatch, as a pure function.

mod ids;

pub use ids::*;
