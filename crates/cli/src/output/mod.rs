//! The API's answers as text, and printing that safely.

pub mod advice;
pub mod glance;
pub mod inbox_text;
pub mod jobs;
pub mod patch;
pub mod render;
pub mod terminal;
