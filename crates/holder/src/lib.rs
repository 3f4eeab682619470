//! The small process that owns one run of an agent.
