//! Making an agent call guardsh however it is started, by editing its settings.

mod change;
mod codex;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

pub use change::{Change, read, replace};

use super::Kind;
use super::json::Json;
use super::settings::{self, Hook, as_text};
use crate::host::Folders;
use change::Plan;

/// One agent's settings for this user.
pub struct Setup {
    pub(super) hook: Hook,
    pub(super) folder: PathBuf,
    /// Beside the operator's rules, where no guarded command may write.
    ours: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Install,
    Remove,
}

impl Setup {
    pub fn new(agent: Kind, folders: &Folders) -> Result<Self> {
        let home = folders.home.as_deref().context("there is no home folder: set HOME")?;
        let ours = folders.operator_rules()?.with_file_name("agents").join(agent.to_string());
        Ok(Self { hook: Hook::new(agent)?, folder: settings::folder(agent, home), ours })
    }

    /// The link that the agent starts as its shell, if it can be told to. Claude Code takes only
    /// a shell that has `bash` or `zsh` in its path.
    pub fn shell(&self) -> Option<PathBuf> {
        matches!(self.hook.agent, Kind::ClaudeCode | Kind::Opencode).then(|| self.ours.join("bash"))
    }

    /// What is still to be done, in a safe order. Nothing is written.
    pub fn plan(&self, goal: Goal) -> Result<Vec<Change>> {
        let (mut plan, hook) = (Plan::default(), &self.hook);
        let install = goal == Goal::Install;
        let set_hook = |json: &Json| match goal {
            Goal::Install => json.add_hook(hook).map(Some),
            Goal::Remove => Ok(json.remove_hook(hook)),
        };
        match hook.agent {
            Kind::ClaudeCode => {
                let (file, key) = (self.folder.join("settings.json"), ["env", "CLAUDE_CODE_SHELL"]);
                self.set_shell(&mut plan, goal, file, &key, |json| set_hook(json).map(drop))?;
            }
            Kind::Opencode => {
                let commented = self.folder.join("opencode.jsonc");
                let file = Some(commented).filter(|file| file.exists());
                let file = file.unwrap_or_else(|| self.folder.join("opencode.json"));
                self.set_shell(&mut plan, goal, file, &["shell"], |_| Ok(()))?;
                let plugin = install.then(|| hook.opencode_plugin());
                plan.edit(self.folder.join("plugins/guardsh.js"), |_| Ok(plugin))?;
            }
            Kind::Codex => {
                let (file, mut position) = (self.folder.join("hooks.json"), None);
                edit_json(&mut plan, &file, |json| set_hook(json).map(|at| position = at))?;
                if let Some(position) = position {
                    let trust = codex::Trust { hook, file: as_text(&file)?, position };
                    plan.edit(self.folder.join("config.toml"), |text| trust.edit(text, goal))?;
                }
            }
            Kind::GeminiCli => {
                let file = self.folder.join("settings.json");
                edit_json(&mut plan, &file, |json| set_hook(json).map(drop))?;
            }
            Kind::Cursor | Kind::Copilot => {
                let is_cursor = hook.agent == Kind::Cursor;
                let name = if is_cursor { "hooks.json" } else { "hooks/guardsh.json" };
                edit_json(&mut plan, &self.folder.join(name), |json| {
                    if install && json.get(&["version"]).is_none() {
                        json.set(&["version"], &json!(1))?;
                    }
                    if set_hook(json)?.is_some() && json.get(&["hooks"]).is_none() {
                        json.remove(&["version"]);
                    }
                    Ok(())
                })?;
            }
            Kind::Generic => bail!(
                "there is nothing to set up for other agents: start them with `guardsh run --`"
            ),
        }
        Ok(plan.0)
    }

    /// Points the setting `key` at our link, or gives it back the value that it had before.
    fn set_shell(
        &self,
        plan: &mut Plan,
        goal: Goal,
        file: PathBuf,
        key: &[&str],
        also: impl FnOnce(&Json) -> Result<()>,
    ) -> Result<()> {
        let (link, memo) = (self.ours.join("bash"), self.ours.join("replaced.json"));
        let ours = json!(as_text(&link)?);
        let (mut settings, mut replaced) = (Plan::default(), None);
        edit_json(&mut settings, &file, |json| {
            also(json)?;
            let current = json.get(key);
            if goal == Goal::Install {
                replaced = current.filter(|current| *current != ours);
                return json.set(key, &ours);
            }
            let memo = read(&memo)?.and_then(|text| serde_json::from_str::<Value>(&text).ok());
            match memo.as_ref().and_then(|memo| memo.get("shell")) {
                _ if current.as_ref() != Some(&ours) => {}
                Some(former) => json.set(key, former)?,
                None => json.remove(key),
            }
            Ok(())
        })?;
        // The link is there for as long as the setting names it.
        if goal == Goal::Install {
            plan.link(link, Some(Path::new(&self.hook.program)));
            if let Some(shell) = replaced {
                plan.edit(memo, |_| Ok(Some(json!({ "version": 1, "shell": shell }).to_string())))?;
            }
            plan.0.append(&mut settings.0);
        } else {
            plan.0.append(&mut settings.0);
            plan.link(link, None);
            plan.edit(memo, |_| Ok(None))?;
        }
        Ok(())
    }
}

/// A file that the edit leaves blank is removed.
fn edit_json(plan: &mut Plan, file: &Path, edit: impl FnOnce(&Json) -> Result<()>) -> Result<()> {
    plan.edit(file.into(), |text| {
        let json = Json::parse(text.unwrap_or_default())?;
        let untouched = json.text();
        edit(&json)?;
        Ok(match json.text() {
            edited if edited == untouched => text.map(str::to_owned),
            edited => (!json.is_blank()).then_some(edited),
        })
    })
}
