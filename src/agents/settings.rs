//! What each agent's settings must say to call guardsh. `setup` saves it, and `run` passes it on.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Kind, hook};
use crate::host::shown;

/// Longer than any wait for the operator, since most agents run a call whose hook times out.
const HOOK_SECONDS: u64 = 3600;

/// guardsh, as one agent's hook.
#[derive(Clone)]
pub struct Hook {
    pub agent: Kind,
    pub program: String,
}

impl Hook {
    pub fn new(agent: Kind) -> Result<Self> {
        let program = std::env::current_exe().context("cannot find guardsh's own file")?;
        Ok(Self { agent, program: as_text(&program)?.into() })
    }

    pub fn command(&self) -> String {
        let program = shlex::try_quote(&self.program).unwrap_or_default();
        let command = format!("{program} hook {} --timeout {HOOK_SECONDS}", self.agent);
        // Gemini CLI has no setting to block when a hook is killed.
        if self.agent == Kind::GeminiCli { command + hook::OR_BLOCK } else { command }
    }

    /// The key beneath `hooks` that lists it.
    pub fn event(&self) -> &'static str {
        match self.agent {
            Kind::GeminiCli => "BeforeTool",
            Kind::Cursor | Kind::Copilot => "preToolUse",
            _ => "PreToolUse",
        }
    }

    pub fn entry(&self) -> Value {
        let (command, seconds) = (self.command(), HOOK_SECONDS);
        match self.agent {
            Kind::Cursor => json!({ "command": command, "timeout": seconds, "failClosed": true }),
            Kind::Copilot => json!({ "type": "command", "bash": command, "timeoutSec": seconds }),
            Kind::GeminiCli => json!({ "matcher": ".*", "hooks": [
                { "name": "guardsh", "type": "command", "command": command, "timeout": seconds * 1000 },
            ]}),
            _ => json!({ "matcher": "*", "hooks": [
                { "type": "command", "command": command, "timeout": seconds, "onFailure": "block" },
            ]}),
        }
    }

    /// Codex skips a hook, without a word, unless its settings hold this.
    pub fn codex_trust(&self) -> String {
        // Codex hashes compact JSON whose keys are in order.
        let identity = json!({
            "event_name": "pre_tool_use",
            "hooks": [{
                "async": false, "command": self.command(), "onFailure": "block",
                "timeout": HOOK_SECONDS, "type": "command",
            }],
            "matcher": "*",
        });
        format!("sha256:{}", hex::encode(Sha256::digest(identity.to_string())))
    }

    pub fn opencode_plugin(&self) -> String {
        include_str!("opencode.js").replace("GUARDSH_PROGRAM", &json!(self.program).to_string())
    }
}

pub fn as_text(path: &Path) -> Result<&str> {
    path.to_str().with_context(|| format!("settings cannot name {}: it is not UTF-8", shown(path)))
}

/// The folder that holds an agent's settings for this user.
pub fn folder(agent: Kind, home: &Path) -> PathBuf {
    let named = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let named_or = |name, usual| named(name).unwrap_or_else(|| home.join(usual));
    match agent {
        Kind::ClaudeCode => named_or("CLAUDE_CONFIG_DIR", ".claude"),
        Kind::Codex => match named("CODEX_HOME") {
            Some(folder) => folder.canonicalize().unwrap_or(folder),
            None => home.join(".codex"),
        },
        Kind::GeminiCli => named_or("GEMINI_CLI_HOME", "").join(".gemini"),
        Kind::Opencode => named_or("XDG_CONFIG_HOME", ".config").join("opencode"),
        Kind::Cursor => home.join(".cursor"),
        Kind::Copilot => named_or("COPILOT_HOME", ".copilot"),
        Kind::Generic => home.into(),
    }
}
