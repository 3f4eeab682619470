//! What dogwatch knows about each coding agent.
