//! Commands that an agent starts with no shell, as in `subprocess.run(["make", "test"])`.
//!
//! The gate can swap the file that a process starts, but not its arguments. So guardsh is started
//! through a link whose own path ends in that of the program.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;
use nix::unistd::{AccessFlags, access};

use crate::agents::launcher::SHELLS;
use crate::guard::command::{self, Command};
use crate::launch::{self, Enclosure, Program, Scope};
use crate::model::{Script, paths};
use crate::sys::lineage::Process;
use crate::sys::process;

const FOLDER: &str = ".guardsh-programs";
/// guardsh finds the run by these.
const PLACES: &[&str] = &["HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME"];

/// Whether process `pid` is about to run a command, and not a part of the agent, which must reach
/// its own state. An agent talks to a server through its input, and a wrapper such as `timeout` or
/// `uv run` leaves the agent's output alone. Python's wrappers use `exec`.
pub fn is_command(pid: i32, argv: &[Vec<u8>], environment: &[Vec<u8>]) -> bool {
    let Some(child) = Process::of(pid).filter(|it| it.is_fork) else { return false };
    let starter = child.program().unwrap_or_default();
    let starter = starter.file_name().unwrap_or_default().to_string_lossy();
    let stream = |pid: i32, number: u8| fs::read_link(format!("/proc/{pid}/fd/{number}")).ok();
    let own =
        |number| stream(pid, number).filter(|it| Some(it) != stream(child.parent, number).as_ref());
    // Pipes and sockets have no path.
    let is_server = own(0).is_some_and(|input| input.is_relative());
    let is_worker = argv.iter().any(|word| word.starts_with(b"from multiprocessing."));
    let is_inherited = |name: &&str| {
        let value = |entry: &'_ Vec<u8>| {
            Some(entry.strip_prefix(name.as_bytes())?.strip_prefix(b"=")?.to_vec())
        };
        environment.iter().find_map(value)
            == std::env::var_os(name).map(OsString::into_encoded_bytes)
    };
    !(is_server || is_worker || SHELLS.contains(&&*starter))
        && (own(1).is_some() || starter.starts_with("python"))
        && PLACES.iter().all(is_inherited)
}

/// A link to guardsh, in the run's `folder`, that stands for `program`.
pub fn link(folder: &Path, program: &Path) -> Option<PathBuf> {
    let program = program.parent()?.canonicalize().ok()?.join(program.file_name()?);
    access(&program, AccessFlags::X_OK).ok().filter(|()| program.is_file())?;
    let link = folder.join(FOLDER).join(program.strip_prefix("/").ok()?);
    if !link.is_symlink() {
        fs::create_dir_all(link.parent()?).ok()?;
        symlink(folder.join("bash"), &link).ok()?;
    }
    Some(link)
}

/// The program that this process stands for, if it was started through a [`link`].
pub fn program() -> Option<PathBuf> {
    let mut names = paths::from_bytes(process::started_as()?).iter();
    names.find(|name| *name == FOLDER).map(|_| Path::new("/").join(names.as_path()))
}

/// Runs the program as a guarded command.
pub fn run(path: PathBuf, argv: &[OsString]) -> Result<u8> {
    let program = Program { path, argv: argv.to_vec(), variables: Vec::new() };
    if launch::enclosure() == Enclosure::Gate(Scope::Command) {
        return Err(program.exec());
    }
    let is_true = |name: &&OsString| {
        let found = super::find_program(name).and_then(|found| found.canonicalize().ok());
        found.is_some() && found == program.path.canonicalize().ok()
    };
    let name = argv.first().filter(is_true).map_or(program.path.as_os_str(), |name| name);
    let words = std::iter::once(name.as_bytes()).chain(argv.iter().skip(1).map(|it| it.as_bytes()));
    let script = Script { text: shlex::bytes::try_join(words)?, ..Script::default() };
    command::run(Command { script, program, feed: None })
}
