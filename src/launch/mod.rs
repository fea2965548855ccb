//! Starting the real shell, beneath the gate and on the floor.

pub mod feed;
mod floor;
mod layers;
mod listing;
pub mod owed;
mod real_shell;
mod spares;
mod want;
mod warden;

#[cfg_attr(all(target_os = "linux", feature = "layers"), path = "linux/mod.rs")]
#[cfg_attr(not(all(target_os = "linux", feature = "layers")), path = "portable.rs")]
mod platform;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Context;

pub use floor::Floor;
pub use layers::{Absence, Layers};
pub use platform::{Vigil, enclosure, end_as, peek_at_pipe, run, run_and_end, stand_in};
pub use real_shell::Flavour;
pub use want::Want;
pub use warden::{Act, Attempt, Warden, Widening};

use crate::host::shown;
use crate::sys::process::Image;

#[derive(Clone, Debug)]
pub struct Program {
    pub path: PathBuf,
    pub argv: Vec<OsString>,
    /// Set in our own environment, each as `NAME=value`.
    pub variables: Vec<OsString>,
}

/// What may run, and how it is confined.
pub struct Permit<'a> {
    pub(crate) program: Program,
    pub(crate) layers: Layers,
    pub(crate) floor: Option<&'a Floor>,
}

/// What a gate stands around.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Command = 1,
    /// A whole agent, whose commands have yet to be put on the floor.
    Agent = 2,
}

/// The guard that a process runs beneath.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Enclosure {
    None,
    /// A guarded command whose programs nothing judges.
    Ungated,
    Gate(Scope),
}

/// Whether this process runs beneath a guard, where nothing may be loosened or explained.
pub fn beneath_guard() -> bool {
    enclosure() != Enclosure::None
}

/// Whether the gate around a whole agent has already made `sudo` impossible.
pub fn privileges_are_out_of_reach() -> bool {
    enclosure() == Enclosure::Gate(Scope::Agent) && !nix::unistd::geteuid().is_root()
}

impl Program {
    /// Becomes the program, with no further confinement. Returns only if that fails.
    pub fn exec(&self) -> anyhow::Error {
        self.image().map_or_else(|error| error, |image| cannot_start(&image, image.exec()))
    }

    fn image(&self) -> anyhow::Result<Image> {
        let image = Image::new(self.path.as_os_str(), &self.argv, &self.variables);
        image.with_context(|| format!("cannot start {}", shown(&self.path)))
    }
}

fn cannot_start(image: &Image, cause: std::io::Error) -> anyhow::Error {
    anyhow::Error::new(cause).context(format!("cannot start {}", shown(image.path())))
}

/// A status as `$?` has it.
pub fn status_code(status: std::process::ExitStatus) -> i32 {
    let signal = std::os::unix::process::ExitStatusExt::signal(&status);
    status.code().unwrap_or(128 + signal.unwrap_or(0))
}
