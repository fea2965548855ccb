//! A running shell's state, as `step.bash` reports it.

use std::io;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::{Typed, quote};
use crate::model::{MAX_TEXT, Script, paths};
use crate::syntax::{self, Command, CommandKind, Completeness, Piece};

/// What bash works out anew each time that it is asked.
const COMPUTED: &[&str] = &[
    "_",
    "BASH",
    "BASHOPTS",
    "BASHPID",
    "BASH_ALIASES",
    "BASH_ARGC",
    "BASH_ARGV",
    "BASH_ARGV0",
    "BASH_CMDS",
    "BASH_COMMAND",
    "BASH_LINENO",
    "BASH_MONOSECONDS",
    "BASH_SOURCE",
    "BASH_SUBSHELL",
    "BASH_VERSINFO",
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

/// A larger value is given to the judge as unknown, so that it cannot use up each command's budget.
/// Linux starts no program with a larger variable.
const LARGE_VALUE: usize = 128 << 10;
/// Past this many bytes of values, so is any that is longer than a path.
const ALL_VALUES: usize = 256 << 10;
const LONGEST_PATH: usize = 4096;
/// Shell text whose value the judge never knows.
const UNKNOWN: &str = "$BASH_COMMAND";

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
    /// `field_within` gives the next field, cut short if it has more bytes than that.
    pub fn read(mut field_within: impl FnMut(usize) -> io::Result<Vec<u8>>) -> io::Result<Self> {
        let mut field = || field_within(MAX_TEXT);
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
        state.cwd = paths::from_bytes(cwd.trim_suffix(b"\n")).into();
        state.has_jobs = !field()?.is_empty();
        declarations(&field_within(usize::MAX)?).for_each(|text| state.take_variable(text));
        state.definitions.extend(field_within(MAX_TEXT)?);
        // This comes last, since every command sets `$_`.
        let last = match &state.last_argument {
            large if large.len() > LARGE_VALUE => format!("\"{UNKNOWN}\"").into_bytes(),
            known => quote(known),
        };
        state.definitions.extend([b"\\builtin : ", &*last, b"\n"].concat());
        Ok(state)
    }

    /// `declaration` is as `declare -p` prints it. What cannot be read here is left to the judge.
    fn take_variable(&mut self, declaration: &[u8]) {
        let mut words = declaration.splitn_str(3, " ").skip(1);
        let (flags, rest) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let (name, _) = rest.split_at(syntax::name_length(rest));
        let is_computed = COMPUTED.iter().any(|computed| computed.as_bytes() == name);
        if is_computed || name.starts_with(b"__guardsh") {
            return;
        }
        let most = if self.definitions.len() > ALL_VALUES { LONGEST_PATH } else { LARGE_VALUE };
        if flags == b"-x"
            && declaration.len() <= LARGE_VALUE
            && let Some(variable) = assignment_in(declaration)
        {
            self.environment.push(variable);
        } else if declaration.len() <= most {
            self.definitions.extend(declaration);
        } else {
            let value = match () {
                () if flags.contains(&b'A') => format!("=([{UNKNOWN}]={UNKNOWN})\n"),
                () if flags.contains(&b'a') => format!("=({UNKNOWN})\n"),
                () => format!("={UNKNOWN}\n"),
            };
            self.definitions.extend([b"declare ", flags, b" ", name, value.as_bytes()].concat());
        }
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
                ..Script::default()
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

/// Each variable in what `declare -p` prints. Before bash 5.2, a value may span lines.
fn declarations(mut listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let is_whole = |text: &[u8]| {
            text.len() > LARGE_VALUE || syntax::completeness(text) == Completeness::Complete
        };
        let mut ends = listing.find_iter("\ndeclare -").map(|at| at + 1);
        let end = ends.find(|&end| listing.get(..end).is_some_and(is_whole));
        listing.split_off(..end.unwrap_or(listing.len())).filter(|text| !text.is_empty())
    })
}

/// The `NAME=value` that a declaration ends in, without its quotes.
fn assignment_in(declaration: &[u8]) -> Option<Vec<u8>> {
    fn unquoted(word: &[Piece]) -> Option<Vec<u8>> {
        let text = |piece: &Piece| match piece {
            Piece::Plain(text) | Piece::Quoted(text) => Some(text.to_vec()),
            Piece::Double(inner) => unquoted(inner),
            _ => None,
        };
        Some(word.iter().map(text).collect::<Option<Vec<_>>>()?.concat())
    }
    let line = syntax::parse(declaration).ok()?;
    let CommandKind::Simple { words, .. } = &line.first()?.first.commands.first()?.kind else {
        return None;
    };
    unquoted(words.last()?).filter(|variable| variable.contains(&b'='))
}

/// Whether the text ends in `set -n`, after which bash would only read, and run no further step.
pub fn stops_execution(text: &[u8]) -> bool {
    let line = text.contains_str("set ").then(|| syntax::parse(text).ok()).flatten();
    let last = line.as_ref().and_then(|line| line.last()).filter(|it| !it.background);
    let Some([Command { kind: CommandKind::Simple { words, .. }, .. }]) =
        last.map(|chain| chain.first.commands.as_slice())
    else {
        return false;
    };
    match Vec::from_iter(words.iter().map(|word| syntax::plain(word).unwrap_or_default()))[..] {
        [b"set", b"-o", b"noexec"] => true,
        [b"set", [b'-', letters @ ..]] => letters.contains(&b'n'),
        _ => false,
    }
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
            declarations(&listing).for_each(|text| state.take_variable(text));
            prop_assert_eq!(&state.environment[0], &[b"A=", &*value].concat());
            prop_assert!(!state.environment.contains(&b"B=1".to_vec()));
            prop_assert!(state.definitions.contains_str("declare -a Z=("));
            prop_assert!(syntax::parse(&state.definitions).is_ok());
        }
    }
}
