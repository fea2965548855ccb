//! Every version of the policy that has been in force.
//!
//! `policies/VERSION/` holds `about.json` and an exact copy of each rules file, as `system.toml`,
//! `operator.toml` and `project.toml`. The folder's own time is when the version was last in force.

pub mod compiled;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::host::{Folders, RulesFiles, disk, shown};
use crate::sys::files;

const FOLDER: &str = "policies";
const ABOUT: &str = "about.json";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct About {
    version: u32,
    /// The release of guardsh, which fixes the built-in rules.
    release: String,
    kept: Timestamp,
    /// Where each copy came from, by its layer. For people only.
    paths: std::collections::BTreeMap<String, String>,
}

pub struct Version {
    pub name: String,
    pub release: String,
    pub kept: Timestamp,
    /// `None` if a rollback set it aside before any command was judged under it.
    pub last_in_force: Option<Timestamp>,
    pub folder: PathBuf,
    pub files: RulesFiles,
}

/// Notes that a version is in force. Once it is kept, this is one system call.
pub fn keep(folders: &Folders, name: &str, files: &RulesFiles) -> Result<()> {
    let folder = folders.state()?.join(FOLDER).join(name);
    let now = SystemTime::now();
    if stamp(&folder, now).is_ok() {
        return Ok(());
    }
    store(folders, name, files, now)
}

/// Keeps files that are about to be replaced, and that may never have been in force.
pub fn set_aside(folders: &Folders, name: &str, files: &RulesFiles) -> Result<()> {
    if folders.state()?.join(FOLDER).join(name).is_dir() {
        return Ok(());
    }
    store(folders, name, files, UNIX_EPOCH)
}

/// The most recently used first. Each that cannot be read is an error of its own.
pub fn versions(folders: &Folders) -> Result<Vec<Result<Version>>> {
    let store = folders.state()?.join(FOLDER);
    let entries = match fs::read_dir(&store) {
        Err(error) if files::is_absent(&error) => return Ok(Vec::new()),
        entries => entries.with_context(|| format!("cannot read {}", shown(&store)))?,
    };
    let names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let open = |name: String| {
        let folder = store.join(&name);
        read(name, &folder).with_context(|| format!("cannot read {}", shown(&folder)))
    };
    let mut versions = Vec::from_iter(names.filter(|name| !name.starts_with('.')).map(open));
    let age = |version: &Version| std::cmp::Reverse((version.last_in_force, version.kept));
    versions.sort_by_key(|version| version.as_ref().ok().map(age));
    Ok(versions)
}

/// Gives a rules file these contents in one step, or removes it. A link to it stays a link.
pub fn restore(path: &Path, contents: Option<&[u8]>) -> io::Result<()> {
    match contents {
        Some(contents) => disk::replace(path, contents, 0o644),
        None => files::remove_if_present(path),
    }
}

fn store(folders: &Folders, name: &str, files: &RulesFiles, used: SystemTime) -> Result<()> {
    let store = folders.create_state(FOLDER)?;
    let write = || -> io::Result<()> {
        let draft = tempfile::tempdir_in(&store)?;
        let mut about = About {
            version: FORMAT,
            release: env!("CARGO_PKG_VERSION").into(),
            kept: Timestamp::now(),
            paths: Default::default(),
        };
        let RulesFiles { system, operator, project } = files;
        for (layer, file) in [("system", system), ("operator", operator), ("project", project)] {
            let Some((path, bytes)) = file else { continue };
            fs::write(copy_of(layer, draft.path()), bytes)?;
            about.paths.insert(layer.into(), path.to_string_lossy().into_owned());
        }
        fs::write(draft.path().join(ABOUT), serde_json::to_vec(&about)?)?;
        let folder = store.join(name);
        // Of two commands that race to keep a version, either will do.
        let moved = fs::rename(draft.path(), &folder);
        stamp(&folder, used).or(moved)
    };
    write().with_context(|| folders.unwritable())
}

fn read(name: String, folder: &Path) -> Result<Version> {
    let about: About = serde_json::from_slice(&fs::read(folder.join(ABOUT))?)?;
    ensure!(about.version == FORMAT, "a later release of guardsh wrote it");
    let copy = |layer| {
        let read = |path: &String| Ok((path.into(), fs::read(copy_of(layer, folder))?));
        about.paths.get(layer).map(read).transpose().map_err(io::Error::other::<io::Error>)
    };
    let (system, operator, project) = (copy("system")?, copy("operator")?, copy("project")?);
    let used = Some(fs::metadata(folder)?.modified()?).filter(|time| *time != UNIX_EPOCH);
    Ok(Version {
        name,
        release: about.release,
        kept: about.kept,
        last_in_force: used.map(Timestamp::try_from).transpose()?,
        folder: folder.to_owned(),
        files: RulesFiles { system, operator, project },
    })
}

fn copy_of(layer: &str, folder: &Path) -> PathBuf {
    folder.join(format!("{layer}.toml"))
}

fn stamp(folder: &Path, time: SystemTime) -> io::Result<()> {
    fs::set_times(folder, fs::FileTimes::new().set_accessed(time).set_modified(time))
}
