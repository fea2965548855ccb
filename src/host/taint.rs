//! Which runs have taken in untrusted content. Each has a small JSON file in `taints/`.

use std::fs;
use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Folders, disk, short_name};
use crate::model::Origin;
use crate::sys::files;

const FOLDER: &str = "taints";

#[derive(Serialize, Deserialize)]
struct Taint {
    version: u32,
    trace: String,
    cause: String,
}

/// Marks a run. If it is marked already, the first cause stands.
pub fn set(folders: &Folders, trace: &str, cause: &str) -> Result<()> {
    let path = file(folders, trace)?;
    folders.create_state(FOLDER)?;
    let write = || -> io::Result<()> {
        let taint = Taint { version: 1, trace: trace.into(), cause: cause.into() };
        match disk::draft(&path, &serde_json::to_vec(&taint)?)?.persist_noclobber(path) {
            Err(failed) if failed.error.kind() != io::ErrorKind::AlreadyExists => Err(failed.error),
            _ => Ok(()),
        }
    };
    write().with_context(|| folders.unwritable())
}

/// The cause, if the harness says with `GUARDSH_SOURCE` that the agent is acting on anything but
/// the user's words.
pub fn declared() -> Option<String> {
    let origin = match std::env::var_os("GUARDSH_SOURCE")?.as_encoded_bytes() {
        b"" | b"user" => return None,
        b"web" => Origin::Web,
        b"file" => Origin::File,
        _ => Origin::Tool,
    };
    Some(origin.cause("as GUARDSH_SOURCE says"))
}

/// What tainted the run. A mark that cannot be read still counts.
pub fn cause(folders: &Folders, trace: &str) -> Option<String> {
    let taint = match fs::read(file(folders, trace).ok()?) {
        Err(error) if files::is_absent(&error) => return None,
        bytes => serde_json::from_slice::<Taint>(&bytes.unwrap_or_default()),
    };
    Some(taint.map_or_else(|_| "a source whose record cannot be read".into(), |taint| taint.cause))
}

/// Returns whether the run was tainted. The caller makes sure that the operator asked.
pub fn clear(folders: &Folders, trace: &str) -> Result<bool> {
    match fs::remove_file(file(folders, trace)?) {
        Err(error) if files::is_absent(&error) => Ok(false),
        removed => removed.map(|()| true).with_context(|| folders.unwritable()),
    }
}

/// False if no run was ever tainted, which spares finding out which run this is.
pub(super) fn is_possible(folders: &Folders) -> bool {
    folders.state().is_ok_and(|state| state.join(FOLDER).exists())
}

fn file(folders: &Folders, trace: &str) -> Result<PathBuf> {
    Ok(folders.state()?.join(FOLDER).join(short_name(&[trace.as_bytes()])))
}
