//! What an agent is started with, so that for this one run it calls guardsh by itself.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use serde_json::{Value, json};

use super::mirror::Mirror;
use crate::agents::Kind;
use crate::agents::json::Json;
use crate::agents::settings::{Hook, as_text};
use crate::agents::setup::{Setup, read};
use crate::host::{Folders, shown};

/// Programs that start the agent whose name is among their first words.
const LAUNCHERS: &[&str] = &["npx", "bunx", "pnpx", "pnpm", "node", "bun", "env", "nice", "exec"];
/// How an agent's package is named, where that is not its own name.
const PACKAGES: &[(&str, &str)] = &[("opencode-ai", "opencode")];
const OPENCODE_SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";

pub struct Outfit {
    pub argv: Vec<OsString>,
    pub variables: Vec<(&'static str, OsString)>,
    pub has_hook: bool,
    /// The agent starts the link that it is given, and no other shell, for its commands.
    pub has_shell: bool,
    pub mirror: Option<Mirror>,
}

/// Which agent a command line starts, and the position of the word that names it.
pub fn recognise(argv: &[OsString]) -> Option<(Kind, usize)> {
    let name = |word: &OsString| {
        let name = Path::new(word).file_name()?.to_str()?;
        let name = name.split(['@', '.']).next()?;
        let package = PACKAGES.iter().find(|(package, _)| *package == name);
        Some(package.map_or(name, |(_, name)| name).to_owned())
    };
    let is_launcher = |name: String| LAUNCHERS.contains(&name.as_str());
    let reach = if argv.first().and_then(name).is_some_and(is_launcher) { 5 } else { 1 };
    argv.iter().take(reach).enumerate().find_map(|(position, word)| {
        let kind = Kind::from_str(&name(word)?, false).ok()?;
        (kind != Kind::Generic).then_some((kind, position))
    })
}

impl Outfit {
    /// Options go in after the word at `position`, and files into the empty `folder`.
    pub fn new(
        (agent, position): (Kind, usize),
        argv: Vec<OsString>,
        folder: &Path,
        folders: &Folders,
    ) -> Result<Self> {
        let hook = Hook::new(agent)?;
        let shell = folder.join("bash");
        symlink(&hook.program, &shell)?;
        symlink(&hook.program, folder.join("sh"))?;
        let variables = vec![("SHELL", shell.clone().into())];
        let mut outfit = Self { argv, variables, has_hook: true, has_shell: true, mirror: None };
        // A second hook would ask a second time.
        let setup = Setup::new(agent, folders)?;
        let is_set_up = setup.is_in_force();
        let hook = (!is_set_up).then_some(&hook);
        match agent {
            Kind::ClaudeCode => outfit.for_claude_code(position, hook, &shell)?,
            Kind::Codex => outfit.for_codex(position, hook)?,
            Kind::GeminiCli => outfit.for_gemini_cli((!is_set_up).then_some(setup), folder)?,
            Kind::Opencode => outfit.for_opencode(hook, &shell)?,
            Kind::Cursor | Kind::Copilot | Kind::Generic => {
                (outfit.has_hook, outfit.has_shell) = (is_set_up, false);
                outfit.put_first_on_path(folder)?;
            }
        }
        Ok(outfit)
    }

    fn for_claude_code(
        &mut self,
        position: usize,
        hook: Option<&Hook>,
        shell: &Path,
    ) -> Result<()> {
        // Only the last `--settings` counts, so the operator's own is carried over into ours.
        let theirs = self.take_option(position, "--settings").unwrap_or_default();
        let theirs =
            match theirs.to_str().filter(|text| text.trim().is_empty() || text.contains('{')) {
                Some(inline) => inline.to_owned(),
                None => {
                    read(Path::new(&theirs))?.context("the file after --settings does not exist")?
                }
            };
        let settings = Json::parse(&theirs).context("cannot understand the agent's --settings")?;
        settings.set(&["env", "CLAUDE_CODE_SHELL"], &json!(as_text(shell)?))?;
        settings.set(&["disableAllHooks"], &json!(false))?;
        hook.map(|hook| settings.add_hook(hook)).transpose()?;
        let file = save(shell.with_file_name("settings.json"), &settings.text())?;
        self.insert(position, ["--settings".into(), file.into()]);
        self.has_hook = !self.argv.iter().any(|word| word == "--bare" || word == "--safe-mode");
        Ok(())
    }

    fn for_codex(&mut self, position: usize, hook: Option<&Hook>) -> Result<()> {
        self.has_shell = false;
        let Some(hook) = hook else { return Ok(()) };
        let trust = json!({
            "/<session-flags>/config.toml:pre_tool_use:0:0": { "trusted_hash": hook.codex_trust() },
        });
        let settings = [
            format!("hooks.PreToolUse={}", toml::Value::try_from([hook.entry()])?),
            format!("hooks.state={}", toml::Value::try_from(trust)?),
            "features.hooks=true".into(),
        ];
        // A subcommand that has overrides of its own forgets those that come before it.
        let is_override = |word: &OsString| word == "-c" || word == "--config";
        let theirs = self.options(position).rposition(is_override);
        let position = position + theirs.unwrap_or(0);
        self.insert(position, settings.into_iter().flat_map(|one| ["-c".into(), one.into()]));
        Ok(())
    }

    fn for_gemini_cli(&mut self, setup: Option<Setup>, folder: &Path) -> Result<()> {
        self.put_first_on_path(folder)?;
        let Some(setup) = setup else { return Ok(()) };
        self.has_hook = setup.hooks_are_off().is_none();
        let mirror = Mirror::make(folder.join("home"), setup.folder, setup.hook)?;
        self.variables.push(("GEMINI_CLI_HOME", mirror.home.clone().into()));
        self.mirror = Some(mirror);
        Ok(())
    }

    fn for_opencode(&mut self, hook: Option<&Hook>, shell: &Path) -> Result<()> {
        let theirs = variable(OPENCODE_SETTINGS).unwrap_or_default();
        let settings = Json::parse(&theirs.to_string_lossy());
        let settings =
            settings.with_context(|| format!("cannot understand {OPENCODE_SETTINGS}"))?;
        settings.set(&["shell"], &json!(as_text(shell)?))?;
        if let Some(hook) = hook {
            let file = save(shell.with_file_name("guardsh.js"), &hook.opencode_plugin())?;
            let (Ok(url), Value::Array(mut plugins)) =
                (url::Url::from_file_path(file), settings.get(&["plugin"]).unwrap_or(json!([])))
            else {
                bail!("cannot add a plugin to {OPENCODE_SETTINGS}");
            };
            plugins.push(url.as_str().into());
            settings.set(&["plugin"], &plugins.into())?;
        }
        self.variables.push((OPENCODE_SETTINGS, settings.text().into()));
        self.has_hook =
            variable("OPENCODE_PURE").is_none() && !self.argv.iter().any(|word| word == "--pure");
        Ok(())
    }

    fn put_first_on_path(&mut self, folder: &Path) -> Result<()> {
        let path = variable("PATH").unwrap_or("/usr/local/bin:/usr/bin:/bin".into());
        let folders = std::iter::once(folder.to_owned()).chain(env::split_paths(&path));
        let path = env::join_paths(folders);
        let path = path.with_context(|| format!("PATH cannot hold {}", shown(folder)))?;
        self.variables.push(("PATH", path));
        Ok(())
    }

    /// The words after `position`, up to any `--`.
    fn options(&self, position: usize) -> std::slice::Iter<'_, OsString> {
        let words = self.argv.get(position + 1..).unwrap_or_default();
        words.split(|word| word == "--").next().unwrap_or_default().iter()
    }

    fn take_option(&mut self, position: usize, name: &str) -> Option<OsString> {
        let attached = |word: &OsString| {
            let value = word.as_bytes().strip_prefix(name.as_bytes())?.strip_prefix(b"=")?;
            Some(OsStr::from_bytes(value).to_owned())
        };
        let found =
            self.options(position).rposition(|word| word == name || attached(word).is_some());
        let at = position + 1 + found?;
        attached(&self.argv.remove(at))
            .or_else(|| (at < self.argv.len()).then(|| self.argv.remove(at)))
    }

    fn insert(&mut self, position: usize, words: impl IntoIterator<Item = OsString>) {
        let at = self.argv.len().min(position + 1);
        self.argv.splice(at..at, words);
    }
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn save(path: PathBuf, text: &str) -> Result<PathBuf> {
    fs::write(&path, text).with_context(|| format!("cannot write {}", shown(&path)))?;
    Ok(path)
}
