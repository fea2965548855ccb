//! guardsh as a shell. Whatever these tests run is harmless even if nothing is refused.

mod conformance;
#[cfg(all(target_os = "linux", feature = "layers"))]
mod floor;
#[cfg(all(target_os = "linux", feature = "layers"))]
mod gate;
mod generated;
mod long_lived;
mod signals;
#[cfg(all(target_os = "linux", feature = "layers"))]
mod stand_in;

use std::io::Write;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::fixture::{Fixture, GUARDSH, text};

const BASH: &str = "/bin/bash";

impl Fixture {
    fn sh(&self, command: &str) -> Output {
        self.guardsh(&["-c", command])
    }

    /// What a command that must succeed, with nothing on standard error, prints.
    fn prints(&self, command: &str) -> String {
        let output = self.sh(command);
        assert!(output.status.success() && output.stderr.is_empty(), "{command}: {output:?}");
        text(&output.stdout)
    }

    /// Has every ask answered by this shell code, and counted by [`asks`](Self::asks).
    fn answer_with(&self, code: &str, more_rules: &str) {
        let asks = self.home.join("asks");
        self.write_executable(
            "../approver",
            &format!("#!/bin/sh\ncat >>{asks:?}\necho >>{asks:?}\n{code}\n"),
        );
        self.rules(&format!(
            "[approval]\napprover = {{ command = [\"~/approver\"] }}\n{more_rules}"
        ));
    }

    fn approve_all(&self) {
        self.answer_with(YES, "");
    }

    /// The records that the approver was asked about.
    fn asks(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(self.home.join("asks")).unwrap_or_default();
        let all = serde_json::Deserializer::from_str(&text).into_iter::<Value>();
        all.map(|ask| ask.unwrap()["record"].clone()).collect()
    }

    fn logged(&self) -> Vec<Value> {
        let log = text(&self.guardsh(&["log", "--json"]).stdout);
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Whether this machine lacks a kernel layer, so that a test of them can prove nothing.
    #[cfg(all(target_os = "linux", feature = "layers"))]
    fn lacks_layers(&self) -> bool {
        let report = text(&self.guardsh(&["doctor"]).stdout);
        let lacks = |layer| report.contains(&format!("MISSING {layer}"));
        let lacks = lacks("gate") || lacks("floor");
        if lacks {
            eprintln!("skipped:\n{report}");
        }
        lacks
    }

    fn fed(&self, input: &str) -> Output {
        with_input(&mut self.command(GUARDSH), input.as_bytes())
    }
}

const YES: &str = r#"echo '{"answer": "once"}'"#;

fn with_input(command: &mut Command, input: &[u8]) -> Output {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        // The shell may end before it has read everything.
        scope.spawn(move || drop(stdin.write_all(input)));
        child.wait_with_output().unwrap()
    })
}

/// The limit only turns a hang into a failure.
fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(120), "still waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn refusals(output: &Output) -> usize {
    text(&output.stderr).lines().filter(|line| line.contains("Tell the user")).count()
}
