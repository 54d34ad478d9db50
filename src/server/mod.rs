//! The HTTPS server: routes, TLS, limits, metrics and shutdown.

mod admission;
