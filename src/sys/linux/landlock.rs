//! Landlock's three system calls. A floor has about a hundred rules and is laid for every command,
//! and the `landlock` crate would examine each rule's file once more.

use std::ffi::{c_long, c_ulong};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};

use nix::errno::Errno;

/// A set of `LANDLOCK_ACCESS_FS_*` bits.
#[derive(Clone, Copy)]
pub struct Rights(u64);

impl Rights {
    pub const READ_FILE: Self = Self(1 << 2);
    pub const REMOVE_FOLDER: Self = Self(1 << 4);
    pub const REMOVE_FILE: Self = Self(1 << 5);
    /// Every right of version 3 but running a file and listing a folder. Later versions add
    /// devices' ioctls and sockets, which the floor leaves alone.
    pub const ALL: Self = Self(((Self::TRUNCATE << 1) - 1) & !(Self::EXECUTE | Self::READ_FOLDER));

    const EXECUTE: u64 = 1;
    const WRITE_FILE: u64 = 1 << 1;
    const READ_FOLDER: u64 = 1 << 3;
    const TRUNCATE: u64 = 1 << 14;
    /// The rest are about what is in a folder.
    const OF_FILES: u64 = Self::WRITE_FILE | Self::READ_FILE.0 | Self::TRUNCATE;
}

/// The first Landlock that lets a file move between folders, and the first that sees `truncate`.
pub const VERSION_REFER: c_long = 2;
pub const VERSION_TRUNCATE: c_long = 3;

/// The version of Landlock that this kernel has.
pub fn version() -> nix::Result<c_long> {
    const ASK: c_ulong = 1;
    // SAFETY: with this flag, the call reads no structure.
    Errno::result(unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0, 0, ASK) })
}

/// Forbids all of [`Rights::ALL`] that the kernel knows, but for what is granted.
pub struct Ruleset {
    descriptor: OwnedFd,
    handled: u64,
}

#[repr(C, packed)]
struct PathBeneath {
    rights: u64,
    file: RawFd,
}

impl Ruleset {
    pub fn new() -> nix::Result<Self> {
        let unknown = if version()? < VERSION_TRUNCATE { Rights::TRUNCATE } else { 0 };
        let handled = Rights::ALL.0 & !unknown;
        // SAFETY: the kernel reads the first field of its structure, and returns a new descriptor.
        unsafe {
            let call = libc::SYS_landlock_create_ruleset;
            let created = libc::syscall(call, &raw const handled, size_of_val(&handled), 0);
            Ok(Self { descriptor: OwnedFd::from_raw_fd(Errno::result(created)? as RawFd), handled })
        }
    }

    /// At and beneath `file`. If that is not a folder, it gets the rights that apply to it.
    pub fn grant(&self, file: impl AsFd, rights: Rights) -> nix::Result<()> {
        const PATH_BENEATH: c_ulong = 1;
        let add = |rights| {
            let rule = PathBeneath { rights, file: file.as_fd().as_raw_fd() };
            let (call, ruleset) = (libc::SYS_landlock_add_rule, self.descriptor.as_raw_fd());
            // SAFETY: the kernel only reads the rule.
            Errno::result(unsafe { libc::syscall(call, ruleset, PATH_BENEATH, &raw const rule, 0) })
        };
        let rights = rights.0 & self.handled;
        match add(rights) {
            Err(Errno::EINVAL) => add(rights & Rights::OF_FILES),
            added => added,
        }
        .map(drop)
    }

    /// Confines this process for good.
    pub(super) fn enforce(&self) -> nix::Result<()> {
        let ruleset = self.descriptor.as_raw_fd();
        // SAFETY: the call takes numbers.
        Errno::result(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0) })
            .map(drop)
    }
}
