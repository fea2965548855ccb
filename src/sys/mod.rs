//! Processes, signals, terminals and seccomp. All `unsafe` code lives here.

pub mod files;
pub mod heap;
pub mod helper;
pub mod lineage;
#[cfg(all(target_os = "linux", feature = "layers"))]
pub mod linux;
pub mod process;
pub mod pty;
pub mod terminal;
