//! What each agent sends to a hook, and which replies it obeys.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::agents::Kind;
use crate::audit::Origin;

/// One use of a tool, in any agent's spelling.
#[derive(Debug)]
pub struct Call {
    pub tool: String,
    pub arguments: Map<String, Value>,
    pub cwd: Option<PathBuf>,
    pub source: Origin,
    pub declared: Effects,
}

/// What a tool does to files and to the network.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Effects {
    pub reads: Vec<PathBuf>,
    pub edits: Vec<PathBuf>,
    pub writes: Vec<PathBuf>,
    pub deletes: Vec<PathBuf>,
    pub fetches: Vec<String>,
}

/// Our own form. A misspelt key would be a check that silently does not happen.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Generic {
    tool: String,
    #[serde(default)]
    arguments: Map<String, Value>,
    cwd: Option<PathBuf>,
    #[serde(default)]
    source: Origin,
    #[serde(default)]
    effects: Effects,
}

/// The vendors' forms, which gain keys with every release.
#[derive(Deserialize)]
struct Event {
    #[serde(alias = "toolName")]
    tool_name: Option<String>,
    #[serde(alias = "toolArgs")]
    tool_input: Option<Value>,
    cwd: Option<PathBuf>,
    hook_event_name: Option<String>,
    #[serde(default)]
    workspace_roots: Vec<PathBuf>,
    command: Option<Value>,
    file_path: Option<Value>,
}

impl Call {
    pub fn parse(agent: Kind, input: &[u8]) -> Result<Self> {
        let input = input.trim_prefix("\u{feff}".as_bytes());
        if matches!(agent, Kind::Generic | Kind::Opencode) {
            let Generic { tool, arguments, cwd, source, effects } = serde_json::from_slice(input)?;
            return Ok(Self { tool, arguments, cwd, source, declared: effects });
        }
        let event: Event = serde_json::from_slice(input)?;
        let (tool, input) = match (event.tool_name, event.hook_event_name.as_deref()) {
            (Some(tool), _) => (tool, event.tool_input.context("it has no tool_input")?),
            (None, Some("beforeShellExecution")) => {
                ("Shell".into(), json!({ "command": event.command }))
            }
            (None, Some("beforeReadFile")) => {
                ("Read".into(), json!({ "file_path": event.file_path }))
            }
            _ => bail!("it names no tool"),
        };
        let arguments = match input {
            Value::Object(arguments) => arguments,
            // Copilot encodes the object a second time, and a free-form tool has only a text.
            Value::String(text) => serde_json::from_str(&text)
                .unwrap_or_else(|_| Map::from_iter([("input".into(), text.into())])),
            _ => bail!("the tool's input is not an object"),
        };
        let cwd = event.cwd.filter(|cwd| !cwd.is_empty());
        let cwd = cwd.or(event.workspace_roots.into_iter().next());
        Ok(Self { tool, arguments, cwd, source: Origin::User, declared: Effects::default() })
    }
}

/// The reply that lets a call go on. An explicit yes would skip Claude Code's own permission
/// check, and Codex counts it as a failure; Cursor alone counts silence as one.
pub fn consent(agent: Kind) -> Option<Value> {
    (agent == Kind::Cursor).then(|| json!({ "permission": "allow" }))
}

/// The reply that blocks a call. None of them is `ask`: Codex would run the call, Gemini CLI
/// would hang, and a prompt of the agent's own is not the operator's.
pub fn refusal(agent: Kind, message: &str) -> Value {
    let denial = json!({ "permissionDecision": "deny", "permissionDecisionReason": message });
    match agent {
        Kind::ClaudeCode | Kind::Codex => json!({ "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": message,
        }}),
        Kind::Copilot => denial,
        Kind::Cursor => {
            json!({ "permission": "deny", "agent_message": message, "user_message": message })
        }
        Kind::GeminiCli | Kind::Opencode | Kind::Generic => {
            json!({ "decision": "deny", "reason": message })
        }
    }
}

/// How long the agent waits for a hook whose settings name no limit. Most then run the call.
pub fn default_patience(agent: Kind) -> Duration {
    Duration::from_secs(match agent {
        Kind::Copilot | Kind::Cursor => 30,
        Kind::ClaudeCode | Kind::GeminiCli => 60,
        Kind::Codex | Kind::Opencode | Kind::Generic => 600,
    })
}
