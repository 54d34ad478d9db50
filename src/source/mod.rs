//! Git and rendering: the declared objects, and each source's status.
