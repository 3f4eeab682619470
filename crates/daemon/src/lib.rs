//! The dogwatch daemon.
