//! Changes to files: all worked out first, and only then made.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::host::{disk, shown};
use crate::model::text;
use crate::sys::files;

const MAX_SETTINGS: usize = 16 << 20;

pub struct Change {
    pub path: PathBuf,
    before: Option<Content>,
    after: Option<Content>,
}

#[derive(PartialEq)]
enum Content {
    Text(String),
    Link(PathBuf),
}

/// A text file, if it exists.
pub fn read(path: &Path) -> Result<Option<String>> {
    let read = || match files::read_regular(path, MAX_SETTINGS + 1) {
        Err(error) if files::is_absent(&error) => Ok(None),
        bytes => {
            let bytes = bytes?;
            ensure!(bytes.len() <= MAX_SETTINGS, "it is larger than {} MiB", MAX_SETTINGS >> 20);
            Ok(Some(String::from_utf8(bytes).context("it is not UTF-8")?))
        }
    };
    read().with_context(|| format!("cannot read {}", shown(path)))
}

#[derive(Default)]
pub struct Plan(pub Vec<Change>);

impl Plan {
    /// `edit` is given the file's text, and returns what it should be. `None` is no file.
    pub fn edit(
        &mut self,
        path: PathBuf,
        edit: impl FnOnce(Option<&str>) -> Result<Option<String>>,
    ) -> Result<()> {
        let before = read(&path)?;
        let after = edit(before.as_deref()).with_context(|| {
            format!("cannot understand {}, so nothing was changed", shown(&path))
        })?;
        self.add(path, before.map(Content::Text), after.map(Content::Text));
        Ok(())
    }

    pub fn link(&mut self, path: PathBuf, target: Option<&Path>) {
        let before = fs::read_link(&path).ok().map(Content::Link);
        self.add(path, before, target.map(|target| Content::Link(target.into())));
    }

    fn add(&mut self, path: PathBuf, before: Option<Content>, after: Option<Content>) {
        if before != after {
            self.0.push(Change { path, before, after });
        }
    }
}

impl Change {
    pub fn verb(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "create",
            (_, None) => "remove",
            _ => "change",
        }
    }

    /// The lines between the first and the last that differ, with secrets left out.
    pub fn difference(&self) -> Vec<String> {
        let lines = |content: &Option<Content>| match content {
            Some(Content::Text(text)) => text.lines().map(str::to_owned).collect(),
            Some(Content::Link(target)) => vec![format!("a link to {}", target.display())],
            None => Vec::new(),
        };
        let (mut before, mut after): (Vec<String>, _) = (lines(&self.before), lines(&self.after));
        let same = before.iter().zip(&after).take_while(|(old, new)| old == new).count();
        let (mut before, mut after) = (before.split_off(same), after.split_off(same));
        while !before.is_empty() && before.last() == after.last() {
            before.pop();
            after.pop();
        }
        let mark = |sign, line: &String| {
            format!("{sign} {}", text::visible(&crate::model::secret::redact(line.as_bytes())))
        };
        let removed = before.iter().map(|line| mark('-', line));
        removed.chain(after.iter().map(|line| mark('+', line))).collect()
    }

    pub fn apply(&self) -> Result<()> {
        match &self.after {
            Some(Content::Text(text)) => replace(&self.path, text.as_bytes()),
            Some(Content::Link(target)) => relink(&self.path, target),
            // A dotfile manager's link would be left to point at nothing, or its file untouched.
            None if matches!(self.before, Some(Content::Text(_))) && self.path.is_symlink() => {
                let is_json = self.path.extension().is_some_and(|e| e == "json" || e == "jsonc");
                replace(&self.path, if is_json { b"{}\n" } else { b"" })
            }
            None => files::remove_if_present(&self.path),
        }
        .with_context(|| format!("cannot {} {}", self.verb(), shown(&self.path)))
    }
}

/// Settings may hold keys, so a new file is private.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    disk::replace(path, contents, 0o600)
}

fn relink(path: &Path, target: &Path) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    Ok(tempfile::Builder::new().make_in(folder, |at| symlink(target, at))?.persist(path)?)
}
