//! A stand-in for Gemini CLI's home folder.
//!
//! No option adds a hook, and it takes system settings only from root. But it can be given another
//! home, in which everything is a link to the real one except for a copy of the user's settings.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::agents::json::Json;
use crate::agents::settings::Hook;
use crate::agents::setup::{read, replace};
use crate::host::shown;
use crate::sys::files;

const FOLDER: &str = ".gemini";
const SETTINGS: &str = "settings.json";
/// Where its tools write, which must not turn out to be inside guardsh's state.
const WORKING_FOLDERS: [&str; 2] = ["tmp", "history"];

pub struct Mirror {
    pub home: PathBuf,
    /// The real `.gemini`.
    real: PathBuf,
    hook: Hook,
    /// The copy, as it was made.
    settings: String,
}

impl Mirror {
    pub fn make(home: PathBuf, real: PathBuf, hook: Hook) -> Result<Self> {
        let file = real.join(SETTINGS);
        let edit =
            |text: String| Json::parse(&text).and_then(|json| json.add_hook(&hook).and(Ok(json)));
        let settings = edit(read(&file)?.unwrap_or_default());
        let settings =
            settings.with_context(|| format!("cannot understand {}", shown(&file)))?.text();
        let make = || {
            WORKING_FOLDERS.iter().try_for_each(|name| fs::create_dir_all(real.join(name)))?;
            link_all(real.parent().unwrap_or(&real), &home, FOLDER)?;
            link_all(&real, &home.join(FOLDER), SETTINGS)?;
            fs::write(home.join(FOLDER).join(SETTINGS), &settings)
        };
        make().with_context(|| format!("cannot make a stand-in for {}", shown(&real)))?;
        Ok(Self { home, real, hook, settings })
    }

    /// Moves what the agent has saved here, such as a login, to where it belongs.
    pub fn put_back(&self) -> Result<()> {
        let folder = self.home.join(FOLDER);
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            if entry.file_name() != SETTINGS && !entry.file_type()?.is_symlink() {
                carry(&entry.path(), &self.real.join(entry.file_name()))?;
            }
        }
        if let Some(edited) = read(&folder.join(SETTINGS))?.filter(|now| *now != self.settings) {
            let settings = Json::parse(&edited)?;
            settings.remove_hook(&self.hook);
            replace(&self.real.join(SETTINGS), settings.text().as_bytes())?;
        }
        Ok(())
    }
}

fn link_all(real: &Path, mirror: &Path, except: &str) -> std::io::Result<()> {
    files::create_private_folder(mirror)?;
    let mut names = fs::read_dir(real)?.flatten().map(|entry| entry.file_name());
    names.try_for_each(|name| match name == except {
        true => Ok(()),
        false => symlink(real.join(&name), mirror.join(&name)),
    })
}

/// The two may be on different file systems.
fn carry(from: &Path, to: &Path) -> Result<()> {
    for entry in walkdir::WalkDir::new(from) {
        let entry = entry?;
        let target = PathBuf::from_iter(to.iter().chain(entry.path().strip_prefix(from)?));
        match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir_all(target)?,
            kind if kind.is_symlink() => symlink(fs::read_link(entry.path())?, target)?,
            kind if kind.is_file() => {
                replace(&target, &fs::read(entry.path())?)?;
                fs::set_permissions(target, fs::metadata(entry.path())?.permissions())?;
            }
            _ => {}
        }
    }
    Ok(())
}
