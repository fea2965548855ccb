//! Tests through the binary and the public library, in one test program.

mod agents;
mod approval;
mod audit;
mod fixture;
mod hardship;
mod host;
mod judge;
mod project;
mod reading;
mod shell;
mod stored;
mod team;
