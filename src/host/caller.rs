//! Which process is the agent.

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::{short_name, users};
use crate::model::{paths, text};
use crate::sys::lineage::{self, Process};

const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh", "mksh", "ash", "fish", "busybox"];
/// Programs that only start another one and wait for it.
const WRAPPERS: &[&str] = &[
    "timeout", "time", "sudo", "doas", "su", "runuser", "setsid", "xargs", "flock", "script",
    "strace", "unshare", "nsenter", "bwrap", "firejail", "unbuffer", "chronic",
];
const INTERPRETERS: &[&str] = &["node", "bun", "deno", "python", "ruby", "perl"];
/// A program's own name, and the one that guardsh knows it by.
const AGENTS: &[(&str, &str)] = &[("claude", "claude-code"), ("gemini", "gemini-cli")];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agent {
    /// Names this run in the log, in approvals and to `guardsh clear`.
    pub trace: String,
    /// Such as `claude-code`, `opencode` or the name of a script. For people, not for trust.
    pub name: String,
    pub user: String,
}

impl Agent {
    /// An agent that is about to be started as `argv`, with a new trace id unless one is given.
    pub fn starting(argv: &[Vec<u8>], trace: Option<String>) -> Self {
        let trace = trace.unwrap_or_else(|| format!("{:016x}", fastrand::u64(..)));
        Self { trace, name: name_of(argv), user: users::current_name() }
    }
}

/// A process above us that may be the agent.
pub(super) struct Caller(Option<Process>);

impl Caller {
    /// From the nearest to the last resort: the first process of a container that was entered
    /// from outside or, without `/proc`, a parent that is known only by its number.
    pub fn candidates() -> impl Iterator<Item = Self> {
        let last = std::iter::once_with(|| Process::of(1));
        lineage::ancestors().map(Some).chain(last).map(Self)
    }

    /// An agent is a process in its own directory, which no command's `cd` can change.
    pub fn trace(&self) -> String {
        let Some(process) = &self.0 else {
            return short_name(&[&nix::unistd::getppid().as_raw().to_le_bytes()]);
        };
        let directory = process.directory().unwrap_or_default();
        let (pid, start) = (process.pid.to_le_bytes(), process.start.to_le_bytes());
        short_name(&[&pid, &start, paths::as_bytes(&directory)])
    }

    /// The agent, unless this process only passes a command on and will be gone by the next.
    pub fn agent(&self, trace: String) -> Option<Agent> {
        let argv = self.0.as_ref().map_or_default(Process::arguments);
        let relays = self.0.as_ref().is_some_and(|process| is_relay(process, &argv));
        (!relays).then(|| Agent::starting(&argv, Some(trace)))
    }
}

fn is_relay(process: &Process, argv: &[Vec<u8>]) -> bool {
    let program = argv.first().map_or_default(|word| base_name(word));
    // Also true of a wrapper script that was handed `-c COMMAND`.
    let is_command_flag = |word: &Vec<u8>| match word.as_slice() {
        [b'-', letters @ ..] => letters.contains(&b'c') && !letters.contains(&b'-'),
        _ => false,
    };
    let passing_shell = SHELLS.contains(&program.trim_start_matches('-'))
        && (process.is_fork || argv.iter().skip(1).any(is_command_flag));
    process.pid != 1 && (passing_shell || WRAPPERS.contains(&program.as_str()))
}

fn name_of(argv: &[Vec<u8>]) -> String {
    let program = argv.first().map_or_default(|word| base_name(word));
    let program = program.trim_start_matches('-');
    let family = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_inline = |word: &&Vec<u8>| matches!(word.as_slice(), b"-c" | b"-e" | b"-p");
    let mut operands = argv.iter().skip(1).take_while(|word| !is_inline(word));
    let name = match operands.find(|word| !word.starts_with(b"-")) {
        Some(script) if INTERPRETERS.contains(&family) || SHELLS.contains(&family) => {
            base_name(script)
        }
        _ if program.is_empty() => "unknown".into(),
        _ => program.into(),
    };
    let stem = name.split('.').find(|piece| !piece.is_empty()).unwrap_or_default();
    AGENTS.iter().find(|(own, _)| *own == stem).map_or(name.clone(), |(_, ours)| (*ours).into())
}

fn base_name(word: &[u8]) -> String {
    let name = word.rsplit_str("/").next().unwrap_or_default();
    text::visible(name).chars().take(64).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_agent_is_named_after_its_script_but_never_after_inline_code() {
        for (command, name) in [
            ("/usr/bin/node --no-warnings /opt/bin/gemini -y", "gemini-cli"),
            ("claude --resume", "claude-code"),
            ("/v/bin/python3.12 /v/bin/mini -t task", "mini"),
            ("python3 -c secret", "python3"),
            ("-bash", "bash"),
            ("", "unknown"),
        ] {
            let argv: Vec<Vec<u8>> = command.split(' ').map(Into::into).collect();
            assert_eq!(super::name_of(&argv), name);
        }
    }
}
