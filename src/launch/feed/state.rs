//! A running shell's state, as `step.bash` reports it.

use std::io;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::{Typed, quote};
use crate::model::{MAX_TEXT, Script, paths};
use crate::syntax::{self, CommandKind, Dialect, List, Piece};

/// What bash works out anew each time that it is asked.
const COMPUTED: &[&str] = &[
    "_",
    "DIRSTACK",
    "EPOCHREALTIME",
    "EPOCHSECONDS",
    "EUID",
    "FUNCNAME",
    "GROUPS",
    "HISTCMD",
    "LINENO",
    "PIPESTATUS",
    "PPID",
    "RANDOM",
    "SECONDS",
    "SHELLOPTS",
    "SRANDOM",
    "UID",
];

#[derive(Default)]
pub struct State {
    /// Names the subshell that reported this.
    pub step: String,
    pub status: i32,
    pid: i32,
    last_argument: Vec<u8>,
    pipeline: Vec<u8>,
    cwd: PathBuf,
    has_jobs: bool,
    options: Vec<String>,
    arguments: Vec<Vec<u8>>,
    environment: Vec<Vec<u8>>,
    /// Variables that are not in the environment, and then aliases and functions, as shell text.
    definitions: Vec<u8>,
}

impl State {
    pub fn read(mut field: impl FnMut() -> io::Result<Vec<u8>>) -> io::Result<Self> {
        let number = |text: Vec<u8>| text.to_str_lossy().parse().unwrap_or(0);
        let mut state = Self {
            step: field()?.to_str_lossy().into_owned(),
            pid: number(field()?),
            status: number(field()?),
            last_argument: field()?,
            pipeline: field()?,
            ..Self::default()
        };
        state.arguments = (0..number(field()?)).map(|_| field()).collect::<io::Result<_>>()?;
        let (options, cwd) = (field()?, field()?);
        state.options = options.to_str_lossy().split_terminator(':').map(Into::into).collect();
        state.cwd = paths::from_bytes(cwd.strip_suffix(b"\n").unwrap_or(&cwd)).into();
        state.has_jobs = !field()?.is_empty();
        state.take_variables(&field()?);
        state.definitions.extend(field()?);
        Ok(state)
    }

    /// `listing` is what `declare -p` prints. What cannot be read here is left for the judge to find.
    fn take_variables(&mut self, listing: &[u8]) {
        let Ok(mut script) = syntax::Script::new(listing) else {
            return self.definitions.extend(listing);
        };
        let mut rest = listing;
        while let Ok(Some(line)) = script.next_line(Dialect { extglob: false, aliases: None }) {
            let (text, after) = rest.split_at(rest.len().saturating_sub(script.remaining()));
            rest = after;
            let name = text.splitn_str(3, " ").nth(2).unwrap_or_default();
            let name = name.get(..syntax::name_length(name)).unwrap_or_default();
            let is_computed = COMPUTED.iter().any(|computed| computed.as_bytes() == name);
            if is_computed || name.starts_with(b"BASH") || name.starts_with(b"__guardsh") {
                continue;
            }
            match text.starts_with(b"declare -x ").then(|| assignment_in(&line)).flatten() {
                Some(variable) => self.environment.push(variable),
                None => self.definitions.extend(text),
            }
        }
        self.definitions.extend(rest);
    }

    pub fn typed(&self, text: &[u8], is_interactive: bool) -> Typed {
        let is_too_long = text.len() > MAX_TEXT;
        let mut text = text.strip_suffix(b"\n").filter(|_| !is_too_long).unwrap_or(text).to_vec();
        // The prompts run code when nobody has typed it, so that is judged as they are set.
        if is_interactive && text.contains_str("PROMPT_COMMAND") {
            text.extend(b"\nfor each in \"${PROMPT_COMMAND[@]}\"; do eval \"$each\"; done");
        }
        for prompt in ["PS0", "PS1", "PS2"] {
            let is_set = is_interactive && text.contains_str(format!("{prompt}="));
            if is_set && (text.contains_str("$(") || text.contains(&b'`')) {
                text.extend(format!("\n: \"${{{prompt}@P}}\"").bytes());
            }
        }
        let (arguments, options) = (self.arguments.clone(), self.options.clone());
        Typed {
            script: Script {
                text,
                arguments,
                options,
                prelude: self.definitions.clone(),
                file: None,
            },
            pid: self.pid,
            cwd: self.cwd.clone(),
            environment: self.environment.clone(),
            has_jobs: self.has_jobs,
        }
    }

    /// One line that puts back what the step disturbed, as far as `text` could notice.
    pub fn restoration(&self, text: &[u8]) -> Vec<u8> {
        let mut line = b"{ \\builtin : ".to_vec();
        if text.contains_str("$_") || text.contains_str("${_") {
            line.extend(quote(&self.last_argument));
        }
        let exit = |status: &[u8]| [b"(\\builtin exit ", status, b")"].concat();
        let statuses = self.pipeline.split(|byte| !byte.is_ascii_digit());
        if text.contains_str("PIPESTATUS") && statuses.clone().count() > 1 {
            line.extend([b"; ", &*bstr::join("|", statuses.map(exit))].concat());
        } else if self.status != 0 {
            line.extend([b"; ", &*exit(self.status.to_string().as_bytes())].concat());
        }
        // In a list, a failure neither ends the shell under `set -e` nor springs a trap.
        let guard: &[u8] = if self.status == 0 { b"" } else { b" && \\builtin :" };
        [&line, &b"; } 2>/dev/null"[..], guard].concat()
    }
}

/// The `NAME=value` that a line of `declare -p` ends in, without its quotes.
fn assignment_in(line: &List) -> Option<Vec<u8>> {
    fn unquoted(word: &[Piece]) -> Option<Vec<u8>> {
        let text = |piece: &Piece| match piece {
            Piece::Plain(text) | Piece::Quoted(text) => Some(text.to_vec()),
            Piece::Double(inner) => unquoted(inner),
            _ => None,
        };
        Some(word.iter().map(text).collect::<Option<Vec<_>>>()?.concat())
    }
    let CommandKind::Simple { words, .. } = &line.first()?.first.commands.first()?.kind else {
        return None;
    };
    unquoted(words.last()?).filter(|variable| variable.contains(&b'='))
}

/// Whether the text defines a function named `builtin`, or turns a builtin off.
pub fn redefines_builtin(text: &[u8]) -> bool {
    let defines = text.find_iter("builtin").any(|at| {
        let (before, after) = text.split_at(at);
        let after = after.get("builtin".len()..).unwrap_or_default().trim_start();
        let is_word = !before
            .last()
            .is_some_and(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(byte));
        is_word && (after.starts_with(b"()") || before.trim_end().ends_with(b"function"))
    });
    let commands = text.split(|byte| b"\n;&|".contains(byte));
    !text.contains_str("<<")
        && (defines || commands.into_iter().any(|c| c.trim_start().starts_with(b"enable -n")))
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            cases: 100,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_variable_arrives_as_bash_holds_it(
            value in proptest::string::bytes_regex(r#"(?-u)([a \n\t\\"'$`!(~\x01\x7f\xff]|\xc3\xa9|\ndeclare -x B=1){0,12}"#).unwrap(),
            locale in "C|C\\.UTF-8",
        ) {
            let mut bash = std::process::Command::new("/bin/bash");
            bash.env_clear().env("A", OsStr::from_bytes(&value)).env("LC_ALL", locale);
            let listing = bash.args(["--norc", "-c", "Z=($A); declare -p"]).output().unwrap().stdout;
            let mut state = State::default();
            state.take_variables(&listing);
            prop_assert_eq!(&state.environment[0], &[b"A=", &*value].concat());
            prop_assert!(!state.environment.contains(&b"B=1".to_vec()));
            prop_assert!(state.definitions.contains_str("declare -a Z=("));
            prop_assert!(syntax::parse(&state.definitions).is_ok());
        }
    }
}
