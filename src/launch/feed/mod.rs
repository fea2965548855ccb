//! Feeding a long-lived shell, so that nothing reaches bash unjudged.
//!
//! bash reads its commands from a pipe that only the **feeder**, a fork of guardsh, writes. The
//! caller's standard input is moved aside, and is put back for each command. Whenever bash is idle
//! it runs `step.bash` in a subshell, which reports the shell's state to the feeder and reads the
//! caller's next command, byte for byte as bash itself would.

mod state;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::fd::{AsFd, RawFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::Pid;

use crate::model::status::{REFUSED, SYNTAX_ERROR};
use crate::model::{MAX_TEXT, Script};
use crate::syntax::{self, Completeness};
use crate::sys::process;
use state::State;

const STEP: &str = include_str!("step.bash");
/// So many steps are queued, since an interactive shell drops one at each Ctrl-C.
const SPARE_STEPS: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Feed {
    pub is_interactive: bool,
    /// Lines are read with readline, where standard input is a terminal.
    pub edits_lines: bool,
}

/// One complete command, and the shell that is about to run it.
pub struct Typed {
    pub script: Script,
    pub pid: i32,
    pub cwd: PathBuf,
    pub environment: Vec<Vec<u8>>,
    pub has_jobs: bool,
}

/// Each text is a line for the shell's standard error.
pub enum Ruling {
    Run {
        /// A program and its arguments, which do what the text would.
        instead: Option<Vec<Vec<u8>>>,
        notice: Option<&'static str>,
        on_failure: Option<&'static str>,
    },
    Refuse {
        message: String,
        status: u8,
    },
}

pub trait Reviewer {
    fn review(&mut self, typed: Typed, shell_waits: &dyn Fn() -> bool) -> Ruling;
    /// The last command has ended. The status is unknown if it ended the shell.
    fn ended(&mut self, status: Option<i32>);
}

/// The feeder's process, which is stopped when this is dropped.
pub struct Feeder {
    pid: Pid,
    socket: UnixStream,
}

impl Drop for Feeder {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(std::net::Shutdown::Both);
        let _ = nix::sys::wait::waitpid(self.pid, None);
    }
}

impl Feed {
    /// The commands that have been sent already, left where they are. Only a gate can widen
    /// a floor later, so without one this is the one chance to learn what a piped script needs.
    pub fn preview(self) -> Vec<u8> {
        if self.is_interactive {
            return Vec::new();
        }
        let Ok(mut input) = process::duplicate(libc::STDIN_FILENO).map(File::from) else {
            return Vec::new();
        };
        let (Ok(start), Ok(file)) = (input.stream_position(), input.metadata()) else {
            return super::peek_at_pipe();
        };
        let mut text = vec![0; file.len().saturating_sub(start).min(MAX_TEXT as u64) as usize];
        input.read_exact_at(&mut text, start).map_or(Vec::new(), |()| text)
    }

    /// Starts the feeder, and arranges our descriptors for the shell to inherit.
    pub fn start<R: Reviewer>(self, reviewer: impl FnOnce() -> R) -> Result<Feeder> {
        let (reader, commands) = io::pipe()?;
        let (socket, theirs) = UnixStream::pair()?;
        let bequeathed = process::bequeath(io::stdin())
            .and_then(|input| Ok((input, process::bequeath(&socket)?)));
        let (input, channel) =
            bequeathed.context("a long-lived shell needs `ulimit -n` of 64 or more")?;
        process::replace_descriptor(libc::STDIN_FILENO, reader)?;
        let mut socket = Some(socket);
        let pid = process::fork(|| {
            // Out of reach of job control. It ends when the shell's end of the socket closes.
            let _ = nix::unistd::setsid();
            let _ = SigSet::from(Signal::SIGPIPE).thread_block();
            drop(socket.take());
            process::release(process::inherited_descriptors());
            process::hide_arguments();
            let mut reviewer = reviewer();
            let commands = File::from(std::os::fd::OwnedFd::from(commands));
            let mut talk = Conversation {
                feed: self,
                commands,
                shell: BufReader::new(theirs),
                input,
                channel,
                lines_read: 0,
                on_failure: None,
            };
            let _ = talk.hold(&mut reviewer);
            reviewer.ended(None);
            0
        })?;
        Ok(Feeder { pid, socket: socket.context("cannot reach the feeder")? })
    }
}

struct Conversation {
    feed: Feed,
    /// What bash parses.
    commands: File,
    /// The steps write fields here, each ended by a NUL, and read answers of the same form.
    shell: BufReader<UnixStream>,
    /// The numbers that the caller's standard input and the steps' socket have in the shell.
    input: RawFd,
    channel: RawFd,
    lines_read: usize,
    on_failure: Option<&'static str>,
}

/// What the caller has typed so far.
#[derive(Default)]
struct Draft {
    text: Vec<u8>,
    delimiter: Option<Vec<u8>>,
}

impl Conversation {
    fn hold(&mut self, reviewer: &mut impl Reviewer) -> io::Result<()> {
        let spare = if self.feed.is_interactive { SPARE_STEPS } else { 1 };
        self.commands.write_all(&[self.opening(), self.step().repeat(spare)].concat())?;
        let (mut state, mut draft) = (State::default(), Draft::default());
        loop {
            let kind = self.field()?;
            if kind == b"state" {
                state = State::read(|limit| self.field_within(limit))?;
                draft = Draft::default();
                reviewer.ended(Some(state.status));
                let complaint = self.on_failure.take().filter(|_| state.status != 0);
                if self.feed.is_interactive {
                    self.commands.write_all(&self.step())?;
                }
                self.answer(&state, "more", complaint.unwrap_or_default().as_bytes())?;
            } else if kind == b"line" || kind == b"last" {
                let (line, is_last) = (self.field()?, kind == b"last");
                let is_ready = draft.add(&line, is_last);
                if !is_ready {
                    self.answer(&state, "more", b"")?;
                } else if !self.conclude(
                    &state,
                    std::mem::take(&mut draft).text,
                    is_last,
                    reviewer,
                )? {
                    return Ok(());
                }
            }
        }
    }

    /// Has a whole command judged, and gives bash what follows. False if that was the last.
    fn conclude(
        &mut self,
        state: &State,
        text: Vec<u8>,
        is_last: bool,
        reviewer: &mut impl Reviewer,
    ) -> io::Result<bool> {
        let first_line = self.lines_read + 1;
        self.lines_read += text.find_iter("\n").count();
        let is_blank =
            |line: &[u8]| matches!(line.trim_with(|c| c == ' ' || c == '\t'), [] | [b'#', ..]);
        // The rest of a command that is too long must not be taken for commands.
        let mut ends_shell = is_last || text.len() > MAX_TEXT;
        let code = if text.len() <= MAX_TEXT && text.split_str("\n").all(is_blank) {
            None
        } else {
            let typed = state.typed(&text, self.feed.is_interactive);
            Some(match reviewer.review(typed, &|| self.is_quiet()) {
                // The step is built from `builtin`.
                Ruling::Run { .. } if state::redefines_builtin(&text) => refuse(
                    "guardsh: a guarded shell needs `builtin` and its builtins as they are.",
                    REFUSED,
                ),
                Ruling::Run { instead, notice, on_failure } => {
                    ends_shell |= !self.feed.is_interactive && state::stops_execution(&text);
                    self.on_failure = on_failure;
                    let notice = notice.map(|line| [say(line), b"; ".to_vec()].concat());
                    let words =
                        |argv: Vec<Vec<u8>>| bstr::join(" ", argv.iter().map(|word| quote(word)));
                    [notice.unwrap_or_default(), instead.map_or_else(|| text.clone(), words)]
                        .concat()
                }
                Ruling::Refuse { message, status } => {
                    ends_shell |= status == SYNTAX_ERROR && !self.feed.is_interactive;
                    refuse(&renumber(&message, first_line).unwrap_or(message), status)
                }
            })
        };
        let restore = state.restoration(&text);
        if self.feed.is_interactive {
            let entry = [b"\\builtin history -s -- ", &*quote(text.trim_end()), b"; "].concat();
            let entry = if code.is_some() { entry } else { Vec::new() };
            let mut code = code.unwrap_or_default();
            if ends_shell {
                code.extend(b"\n\\builtin exit");
            }
            let lines = quote(&[&entry, &restore, &b"\n"[..], &code].concat());
            self.answer(
                state,
                "run",
                &self.with_callers_input(&[b"\\builtin eval -- ", &*lines].concat()),
            )?;
            return Ok(true);
        }
        self.answer(state, "run", b"")?;
        // `LINENO` can be set only where bash does not put it back: in a redirection.
        let line = format!("3<\"/dev/null${{0:$((LINENO={})):0}}\"", first_line - 1);
        let mut lines = format!("{{ \\builtin :; }} 2>/dev/null {line}; ").into_bytes();
        lines.extend([&restore, &b"\n"[..]].concat());
        if let Some(code) = code {
            // bash accepts a last command that is cut short, but not inside our braces.
            let is_whole = !is_last
                || syntax::completeness(&[&*code, b"\n"].concat()) == Completeness::Complete;
            let code =
                if is_whole { code } else { [b"\\builtin eval -- ", &*quote(&code)].concat() };
            lines.extend(self.with_callers_input(&[b"{ ", &*code, b"\n}"].concat()));
        }
        lines.extend(if ends_shell { Vec::new() } else { self.step() });
        self.commands.write_all(&lines)?;
        Ok(!ends_shell)
    }

    /// Defines the step, on what is still the first line.
    fn opening(&self) -> Vec<u8> {
        let step = STEP
            .replace("@INPUT@", &self.input.to_string())
            .replace("@CHANNEL@", &self.channel.to_string())
            .replace("@LONGEST@", &(MAX_TEXT + 1).to_string())
            .replace("@INTERACTIVE@", if self.feed.is_interactive { "1" } else { "" })
            .replace("@EDITS@", if self.feed.edits_lines { "1" } else { "" });
        [b"{ \\builtin eval ", &*quote(step.as_bytes()), b"; } 2>/dev/null; "].concat()
    }

    fn step(&self) -> Vec<u8> {
        let call = r#"__guardsh_step "$?" "$_" "${PIPESTATUS[*]-}" "$-" "$0" "$@""#;
        let line = match self.feed.is_interactive {
            true => format!("\\builtin eval -- \"$({call})\"\n"),
            false => format!("{{ ({call}) || \\builtin exit 2; }} 2>/dev/null\n"),
        };
        line.into_bytes()
    }

    /// A line that runs `command` with the caller's standard input, and without our descriptors.
    ///
    /// Standard input is put back by itself. If bash cannot put the others back, as after
    /// `ulimit -n`, it gives up on that list, and would go on to read commands from the caller.
    /// With `<&`, it would also hand the input to background jobs, which should get `/dev/null`.
    fn with_callers_input(&self, command: &[u8]) -> Vec<u8> {
        let redirections = format!(" {0}>&- {1}>&-; }} 0>&{0}", self.input, self.channel);
        // The check keeps `$?` and `$_`, but would cost a pipeline its `PIPESTATUS`.
        let check = match command.contains(&b'|') && !command.contains_str("exec") {
            true => "",
            false => r#"; { __guardsh_check "$?" "$_" && \builtin : "$_"; } 2>/dev/null"#,
        };
        [b"{ ", command, redirections.as_bytes(), check.as_bytes(), b"\n"].concat()
    }

    fn field(&mut self) -> io::Result<Vec<u8>> {
        self.field_within(MAX_TEXT)
    }

    fn field_within(&mut self, limit: usize) -> io::Result<Vec<u8>> {
        let mut field = Vec::new();
        // One byte more than the judge takes, so that it is the judge who refuses.
        self.shell.by_ref().take((limit as u64).saturating_add(1)).read_until(0, &mut field)?;
        match field.pop_if(|last| *last == 0) {
            None if field.len() <= limit || self.shell.skip_until(0)? == 0 => {
                Err(io::ErrorKind::UnexpectedEof.into())
            }
            _ => Ok(field),
        }
    }

    /// A step that was interrupted leaves its answer unread, so each names the step that it is for.
    fn answer(&mut self, state: &State, word: &str, text: &[u8]) -> io::Result<()> {
        let head = format!("{} {word} ", state.step);
        self.shell.get_mut().write_all(&[head.as_bytes(), text, b"\0"].concat())
    }

    /// Whether the step still waits: no other has begun, and the shell has not gone.
    fn is_quiet(&self) -> bool {
        let socket = PollFd::new(self.shell.get_ref().as_fd(), PollFlags::POLLIN);
        poll(&mut [socket], PollTimeout::ZERO) == Ok(0)
    }
}

impl Draft {
    /// Says whether bash would now act on the text.
    fn add(&mut self, line: &[u8], is_last: bool) -> bool {
        let was_continued = self.text.ends_with(b"\\\n");
        self.text.extend(line);
        self.text.extend((!is_last).then_some(b'\n'));
        if is_last || self.text.len() > MAX_TEXT {
            return true;
        }
        if self.delimiter.as_ref().is_some_and(|end| !line.contains_str(end) && !was_continued) {
            return false;
        }
        let Completeness::Incomplete { delimiter } = syntax::completeness(&self.text) else {
            return true;
        };
        self.delimiter = delimiter;
        false
    }
}

/// A syntax error's line, counted from the start of the input and not of its command.
fn renumber(message: &str, first_line: usize) -> Option<String> {
    let (before, rest) = message.split_once("syntax error: line ")?;
    let (line, after) = rest.split_once(':')?;
    Some(format!(
        "{before}syntax error: line {}:{after}",
        first_line - 1 + line.parse::<usize>().ok()?
    ))
}

fn say(line: &str) -> Vec<u8> {
    [b"\\builtin printf '%s\\n' ", &*quote(line.as_bytes()), b" >&2"].concat()
}

fn refuse(message: &str, status: u8) -> Vec<u8> {
    [say(message), format!("; (\\builtin exit {status})\n").into_bytes()].concat()
}

/// One word, on one line, in ASCII.
fn quote(text: &[u8]) -> Vec<u8> {
    [b"$'", &*text.escape_ascii().collect::<Vec<u8>>(), b"'"].concat()
}
