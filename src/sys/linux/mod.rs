//! What only Linux offers: seccomp, and the calls that the gate is built from.

pub mod descriptors;
pub mod filter;
pub mod heritage;
pub mod landlock;
pub mod listener;
pub mod memory;
pub mod redirect;
pub mod signals;
pub mod spawn;
pub mod split;

use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd};

/// A copy of what is in a pipe.
pub fn peek(pipe: impl AsFd) -> io::Result<Vec<u8>> {
    let (mut reader, writer) = io::pipe()?;
    // SAFETY: the call takes numbers.
    let copied = unsafe { libc::tee(pipe.as_fd().as_raw_fd(), writer.as_raw_fd(), 1 << 20, 0) };
    let mut bytes = vec![0; nix::errno::Errno::result(copied)?.cast_unsigned()];
    reader.read_exact(&mut bytes)?;
    Ok(bytes)
}
