//! The machine for the whole host.

mod jobs;
mod lanes;
mod loading;
mod remote;
mod replies;
mod sessions;
mod world;
