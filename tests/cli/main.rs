//! Tests of the built program that need no cluster, and no other program but git.
