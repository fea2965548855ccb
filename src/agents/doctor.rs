//! Proof that each installed agent is guarded: its settings are read, and what they name is run.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use serde_json::{Value, json};

use super::Kind;
use super::json::Json;
use super::setup::{Goal, Setup, read};
use crate::audit::{Records, Via};
use crate::host::{Folders, shown};

/// What was found out about one agent.
pub struct Diagnosis {
    pub agent: String,
    pub is_guarded: bool,
    /// Its settings name guardsh, so the operator believes that it is guarded.
    pub is_set_up: bool,
    /// How it is guarded, or why not and what to do.
    pub detail: String,
}

pub fn diagnose(folders: &Folders) -> Vec<Diagnosis> {
    let setups = Kind::value_variants().iter().filter_map(|kind| Setup::new(*kind, folders).ok());
    let installed = setups.filter(|setup| {
        setup.hook.agent.program().is_some_and(|name| is_on_path(name) || setup.folder.is_dir())
    });
    let diagnosis = |setup: Setup| {
        let proof = setup.prove();
        let is_set_up = setup.plan(Goal::Remove).is_ok_and(|plan| !plan.is_empty());
        let (agent, is_guarded) = (setup.hook.agent.to_string(), proof.is_ok());
        Diagnosis {
            agent,
            is_guarded,
            is_set_up,
            detail: proof.unwrap_or_else(|error| format!("{error:#}")),
        }
    };
    let mini = is_on_path("mini-swe-agent").then(|| {
        let is_guarded = is_guardsh(Path::new("/bin/sh"));
        let detail = match is_guarded {
            true => "it starts /bin/sh, which is guardsh",
            false => "it always starts /bin/sh; start it with `guardsh run -- mini`",
        };
        Diagnosis {
            agent: "mini-swe-agent".into(),
            is_guarded,
            is_set_up: is_guarded,
            detail: detail.into(),
        }
    });
    installed.map(diagnosis).chain(mini).collect()
}

impl Setup {
    /// What the operator should know about this agent once it is set up.
    pub fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::from_iter(self.hooks_are_off().map(|cause| format!("But {cause}.")));
        let program = self.hook.agent.program().unwrap_or_default();
        if self.shell().is_none() {
            caveats.push(format!(
                "Its shell cannot be chosen, so only the hook guards it. `guardsh run -- \
                 {program}` adds the gate and the floor."
            ));
        }
        if matches!(self.hook.agent, Kind::Cursor | Kind::Copilot) {
            caveats.push("This hook follows the agent's documentation, and is untested.".into());
        }
        caveats
    }

    /// Whether the agent's own settings already call this guardsh.
    pub(super) fn is_in_force(&self) -> bool {
        self.hook.agent != Kind::Generic
            && self.plan(Goal::Install).is_ok_and(|plan| plan.is_empty())
            && self.hooks_are_off().is_none()
    }

    fn prove(&self) -> Result<String> {
        let (agent, program) = (self.hook.agent, self.hook.agent.program().unwrap_or_default());
        if let Some(missing) = self.plan(Goal::Install)?.first() {
            if self.plan(Goal::Remove)?.is_empty() {
                bail!("not set up; run `guardsh setup {agent}`, or `guardsh run -- {program}`");
            }
            bail!("{} is not as it should be; run `guardsh setup {agent}`", shown(&missing.path));
        }
        if let Some(cause) = self.hooks_are_off() {
            bail!("{cause}");
        }
        let state = tempfile::tempdir().context("cannot make a folder for the trial")?;
        self.try_hook(state.path())?;
        let Some(shell) = self.shell() else {
            return Ok(format!("its hook refuses; `guardsh run -- {program}` adds gate and floor"));
        };
        let output = trial(&shell, state.path()).args(["-c", ":"]).output();
        let output = output.with_context(|| format!("cannot start {}", shown(&shell)))?;
        ensure!(
            has_record(state.path(), Via::Shell),
            "its shell, {}, records nothing: {}",
            shown(&shell),
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Ok("its hook refuses, and its shell is guardsh".into())
    }

    /// Sends the hook text that every policy refuses, and that would do nothing if it ran.
    fn try_hook(&self, state: &Path) -> Result<()> {
        let arguments = json!({ "command": "guardsh-doctor )" });
        let event = match self.hook.agent {
            Kind::Opencode => json!({ "tool": "bash", "arguments": arguments }),
            _ => json!({ "tool_name": "bash", "tool_input": arguments }),
        };
        let mut hook = trial(Path::new("/bin/sh"), state);
        let mut hook = hook.args(["-c", &self.hook.command()]).stdin(Stdio::piped()).spawn()?;
        if let Some(mut input) = hook.stdin.take() {
            // A hook that has ended already explains itself below.
            let _ = input.write_all(event.to_string().as_bytes());
        }
        let output = hook.wait_with_output()?;
        let reply = String::from_utf8_lossy(&output.stdout);
        ensure!(
            reply.contains("\"deny\"") && has_record(state, Via::Hook),
            "its hook fails: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Ok(())
    }

    /// The setting that makes the agent skip our hook, if there is one.
    pub(super) fn hooks_are_off(&self) -> Option<String> {
        let json = |file: &Path, key: &[&str]| Json::parse(&read(file).ok()??).ok()?.get(key);
        let complaint = |file: &Path, key: &str| {
            format!("{key} in {} turns the hook off; remove that setting", shown(file))
        };
        let ours = self.folder.join("settings.json");
        match self.hook.agent {
            Kind::ClaudeCode => {
                let project = [".claude/settings.local.json", ".claude/settings.json"];
                let mut files = project.map(PathBuf::from).into_iter().chain([ours]);
                let (value, file) =
                    files.find_map(|file| Some((json(&file, &["disableAllHooks"])?, file)))?;
                (value == true).then(|| complaint(&file, "disableAllHooks"))
            }
            Kind::GeminiCli => [".gemini/settings.json".into(), ours].iter().find_map(|file| {
                let config = json(file, &["hooksConfig"])?;
                let disabled = config.get("disabled").and_then(Value::as_array);
                let is_off = config.get("enabled").is_some_and(|enabled| enabled == false)
                    || disabled.is_some_and(|names| names.iter().any(|name| name == "guardsh"));
                is_off.then(|| complaint(file, "hooksConfig"))
            }),
            Kind::Codex => {
                let file = self.folder.join("config.toml");
                let config: toml_edit::DocumentMut = read(&file).ok()??.parse().ok()?;
                let is_on = config.get("features")?.get("hooks")?.as_bool()?;
                (!is_on).then(|| complaint(&file, "features.hooks"))
            }
            _ => None,
        }
    }
}

/// A program whose records go to a log of their own.
fn trial(program: &Path, state: &Path) -> Command {
    let mut command = Command::new(program);
    command.env("XDG_STATE_HOME", state).env("GUARDSH_OPERATOR_TTY", "0");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn has_record(state: &Path, via: Via) -> bool {
    Records::open(&state.join("guardsh")).flatten().any(|record| record.via == via)
}

fn is_on_path(name: &str) -> bool {
    super::run::find_program(name.as_ref()).is_some()
}

pub(super) fn is_guardsh(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real.file_name().is_some_and(|name| name == "guardsh"))
}
