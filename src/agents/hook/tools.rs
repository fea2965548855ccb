//! What the agents' own tools do, from their names and arguments.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::protocol::{Call, Effects};
use crate::model::{Request, Script};

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Shell,
    Read,
    Search,
    Edit,
    Write,
    Delete,
    Patch,
    Fetch,
}

/// In lower case. No two agents use one name for different things.
#[rustfmt::skip]
const TOOLS: &[(Purpose, &[&str])] = &[
    (Purpose::Shell, &["bash", "shell", "run_shell_command", "exec_command", "shell_command"]),
    (Purpose::Read, &["read", "read_file", "read_text_file", "read_media_file", "view", "view_image"]),
    (Purpose::Search, &["grep", "grep_search", "search_file_content", "read_many_files", "glob", "list", "list_directory"]),
    (Purpose::Edit, &["edit", "edit_file", "multiedit", "notebookedit", "replace", "str_replace", "strreplace"]),
    (Purpose::Write, &["write", "write_file", "create"]),
    (Purpose::Delete, &["delete", "delete_file"]),
    (Purpose::Patch, &["apply_patch", "patch"]),
    (Purpose::Fetch, &["webfetch", "web_fetch", "fetch"]),
];

const COMMAND: &[&str] = &["command", "cmd"];
const FOLDER: &[&str] = &["workdir", "dir_path", "working_directory", "cwd"];
const FILE: &[&str] = &["file_path", "filePath", "path", "notebook_path", "absolute_path"];
const FILE_PATTERNS: &[&str] = &["glob", "include", "include_pattern"];
const PATCH: &[&str] = &["command", "patchText", "patch", "input"];

/// Where a call takes place.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub cwd: &'a Path,
    pub home: Option<&'a Path>,
}

impl Site<'_> {
    fn locate(self, path: impl AsRef<Path>) -> PathBuf {
        match (path.as_ref().strip_prefix("~"), self.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.cwd.join(path),
        }
    }

    pub fn request(self, name: &str, call: &Call, effects: Effects) -> Request {
        let locate = |paths: Vec<PathBuf>| paths.iter().map(|path| self.locate(path)).collect();
        Request::Tool {
            name: name.into(),
            arguments: call.arguments.clone(),
            reads: locate(effects.reads),
            edits: locate(effects.edits),
            writes: locate(effects.writes),
            deletes: locate(effects.deletes),
            fetches: effects.fetches,
        }
    }
}

impl Call {
    /// What the judge is asked, and in which folder.
    pub fn request(&mut self, site: Site<'_>) -> Result<(Request, PathBuf)> {
        let purpose = self.purpose();
        if purpose == Some(Purpose::Shell) {
            let script = Script { text: self.required(COMMAND)?.into(), ..Script::default() };
            let cwd = self.text(FOLDER).map_or(site.cwd.into(), |folder| site.locate(folder));
            return Ok((Request::Shell(script), cwd));
        }
        let mut effects = std::mem::take(&mut self.declared);
        let is_declared = [&effects.reads, &effects.edits, &effects.writes, &effects.deletes]
            .iter()
            .any(|paths| !paths.is_empty())
            || !effects.fetches.is_empty();
        if let Some(purpose) = purpose.filter(|_| !is_declared) {
            effects = self.effects(purpose, site)?;
        }
        Ok((site.request(&self.tool, self, effects), site.cwd.into()))
    }

    fn purpose(&self) -> Option<Purpose> {
        let name = self.tool.to_ascii_lowercase();
        let has = |keys| self.text(keys).is_some();
        let mut known = TOOLS
            .iter()
            .flat_map(|&(purpose, names)| names.iter().map(move |&name| (name, purpose)));
        if name.starts_with("mcp_") {
            // A server's `create` or `delete` may be about anything, and its `path` be anywhere.
            let fits = |ending: &str| match ending {
                "fetch" => has(&["url"]),
                _ => ending.ends_with("_file") && has(FILE) && !has(&["repo", "owner"]),
            };
            let found = known.find(|(ending, _)| name.ends_with(ending) && fits(ending));
            return found.map(|(_, purpose)| purpose);
        }
        let found = known.find(|(known, _)| *known == name).map(|(_, purpose)| purpose);
        found.or((name == "monitor" && has(COMMAND)).then_some(Purpose::Shell))
    }

    fn effects(&self, purpose: Purpose, site: Site<'_>) -> Result<Effects> {
        let mut effects = Effects::default();
        let file = || self.required(FILE).map(PathBuf::from);
        match purpose {
            Purpose::Shell => {}
            Purpose::Read => effects.reads.push(file()?),
            Purpose::Edit => effects.edits.push(file()?),
            Purpose::Write => effects.writes.push(file()?),
            Purpose::Delete => effects.deletes.push(file()?),
            Purpose::Patch => effects = patch(self.required(PATCH)?),
            Purpose::Search => {
                let folder = self.text(FILE).or(self.text(FOLDER));
                let base = site.locate(folder.unwrap_or_default());
                // A pattern overrides the ignore files, which is how a search reaches `.env`.
                let named = FILE_PATTERNS.iter().flat_map(|key| self.texts(key));
                effects.reads.extend(named.map(|name| Site { cwd: &base, ..site }.locate(name)));
                effects.reads.extend(folder.map(PathBuf::from));
            }
            Purpose::Fetch => {
                effects.fetches = match self.text(&["url"]) {
                    Some(url) => vec![url.into()],
                    None => self.texts("urls").chain(self.texts("prompt")).flat_map(urls).collect(),
                };
                ensure!(!effects.fetches.is_empty(), "the call to {} names no URL", self.name());
            }
        }
        Ok(effects)
    }

    fn text(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.arguments.get(*key)?.as_str())
    }

    fn texts(&self, key: &str) -> impl Iterator<Item = &str> {
        let values = match self.arguments.get(key) {
            Some(Value::Array(values)) => values.as_slice(),
            value => value.map_or(&[][..], std::slice::from_ref),
        };
        values.iter().filter_map(Value::as_str)
    }

    fn required(&self, keys: &[&str]) -> Result<&str> {
        let missing =
            || format!("the call to {} has no text as {}", self.name(), keys.join(" or "));
        self.text(keys).with_context(missing)
    }

    fn name(&self) -> String {
        crate::model::text::visible(self.tool.as_bytes())
    }
}

/// The addresses in a sentence, without the punctuation around them.
fn urls(prose: &str) -> impl Iterator<Item = String> {
    prose.split_whitespace().filter_map(|word| {
        let before = word.get(..word.find("://")?)?;
        let start = before.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len();
        Some(word.get(start..)?.trim_end_matches(|c| ".,;:!?)]>'\"".contains(c)).to_owned())
    })
}

/// The files that a patch in OpenAI's `apply_patch` format touches.
pub fn patch(text: &str) -> Effects {
    let mut effects = Effects::default();
    for line in text.lines() {
        let header = line.trim().strip_prefix("*** ").and_then(|header| header.split_once(':'));
        let Some((action, path)) = header else { continue };
        let files = match action {
            "Add File" | "Move to" => &mut effects.writes,
            "Update File" => &mut effects.edits,
            "Delete File" => &mut effects.deletes,
            _ => continue,
        };
        files.push(path.trim().into());
    }
    effects
}
