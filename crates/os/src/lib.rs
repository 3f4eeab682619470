//! All that dogwatch needs from the operating system.
