//! A write in, a verdict out.
