//! What guardsh knows about particular agents: their hooks, their settings, and how to start them.

pub mod doctor;
pub mod handover;
pub mod hook;
pub mod housekeeping;
mod json;
pub mod launcher;
pub mod run;
mod settings;
pub mod setup;

use std::fmt;

use clap::ValueEnum;

/// An agent that has a hook protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Kind {
    #[value(alias = "claude")]
    ClaudeCode,
    Codex,
    #[value(alias = "gemini")]
    GeminiCli,
    Opencode,
    #[value(alias = "cursor-agent")]
    Cursor,
    Copilot,
    /// Any other framework
    Generic,
}

impl Kind {
    /// The name of its program.
    fn program(self) -> Option<&'static str> {
        Some(match self {
            Self::ClaudeCode => "claude",
            Self::Codex => "codex",
            Self::GeminiCli => "gemini",
            Self::Opencode => "opencode",
            Self::Cursor => "cursor-agent",
            Self::Copilot => "copilot",
            Self::Generic => return None,
        })
    }

    /// Whether it hands the shell more than the model's command.
    fn wraps_commands(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Codex | Self::GeminiCli | Self::Cursor)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| out.pad(value.get_name()))
    }
}
