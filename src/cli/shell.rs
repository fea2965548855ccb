//! guardsh as a shell: which text an invocation runs, and with which real shell.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::invocation::Invocation;
use crate::guard::command::{self, Command};
use crate::host::shown;
use crate::launch::feed::Feed;
use crate::launch::{self, Enclosure, Flavour, Program, Scope};
use crate::model::{MAX_TEXT, Script};
use crate::sys::{files, process};

const NOT_FOUND: u8 = 127;
const NOT_EXECUTABLE: u8 = 126;

pub fn run(arguments: &[OsString]) -> Result<u8> {
    let (name, rest) =
        arguments.split_first().context("there are no arguments, not even a name")?;
    let (flavour, name) = identity(name)?;
    let argv = [std::slice::from_ref(&name), rest].concat();
    let mut program = Program { path: flavour.find()?, argv, variables: Vec::new() };
    if launch::enclosure() == Enclosure::Gate(Scope::Command) {
        // The gate judges the real shell as it starts, and has recorded the command around us.
        return Err(program.exec());
    }

    let invocation = Invocation::parse(rest)?;
    let mut options = invocation.options.clone();
    options.extend((flavour == Flavour::Sh).then(|| "posix".into()));
    let words = |words: &[OsString]| words.iter().map(|word| word.as_bytes().to_vec()).collect();
    let mut script = Script { options: options.into_iter().collect(), ..Script::default() };
    let mut feed = None;

    let from_stdin =
        !invocation.has_command && (invocation.reads_stdin || invocation.operands.is_empty());
    let is_interactive = invocation.is_interactive
        || from_stdin && io::stdin().is_terminal() && io::stderr().is_terminal();
    let only_informs = invocation.long.iter().any(|long| matches!(*long, "version" | "help"));
    match invocation.operands.split_first() {
        // bash ignores `-n` when it is interactive.
        _ if only_informs || invocation.options.contains("noexec") && !is_interactive => {
            script.text = b"# the shell runs nothing".into();
        }
        Some((text, operands)) if invocation.has_command => {
            script.text = text.as_bytes().to_vec();
            script.arguments =
                words(if operands.is_empty() { std::slice::from_ref(&name) } else { operands });
        }
        None if invocation.has_command => bail!("-c: option requires an argument"),
        Some((file, _)) if !from_stdin => {
            (script.text, script.file) = match read_script(file.as_ref()) {
                Ok(read) => read,
                Err(error) => return Ok(unreadable(&name, file.as_ref(), &error)),
            };
            script.arguments = words(invocation.operands);
        }
        _ => {
            let unfit = ["onecmd", "keyword"].iter().any(|name| invocation.options.contains(*name));
            ensure!(
                !unfit && !invocation.is_restricted,
                "commands from standard input cannot be judged under -k, -r or -t"
            );
            // Only bash can report its state, and under the name `sh` it behaves as one.
            program.path = Flavour::Bash.find()?;
            if is_interactive {
                program.argv.insert(1 + invocation.long_count, "-i".into());
                program.argv.insert(1, "--noediting".into());
            }
            let edits_lines = is_interactive && !invocation.long.contains(&"noediting");
            script.text = b"# commands from standard input".into();
            feed = Some(Feed { is_interactive, edits_lines });
        }
    }
    if is_interactive && let Some(file) = startup_file(&invocation, flavour) {
        let file = shlex::bytes::try_quote(file.as_bytes())?;
        script.text.splice(..0, [b". ", &*file, b"\n"].concat());
        script.file = None;
    }
    command::run(Command { script, program, feed })
}

/// The shell that a name stands for, and the name that the real one is given.
fn identity(name: &OsStr) -> Result<(Flavour, OsString)> {
    let flavour = match super::shell_name(name.as_bytes()) {
        Some(b"zsh") => bail!("zsh's language cannot be judged; name this link bash or sh"),
        Some(b"sh" | b"dash") => Flavour::Sh,
        _ => Flavour::Bash,
    };
    let base = Path::new(name).file_name().unwrap_or_default().as_bytes();
    if matches!(base.trim_prefix(b"-"), b"sh" | b"dash" | b"bash") {
        return Ok((flavour, name.into()));
    }
    // A leading dash makes a login shell.
    let login = if name.as_bytes().starts_with(b"-") { "-" } else { "" };
    Ok((flavour, format!("{login}{}", if flavour == Flavour::Sh { "sh" } else { "bash" }).into()))
}

/// A start-up file that the caller chose. The usual ones are the operator's, and are protected.
fn startup_file(invocation: &Invocation<'_>, flavour: Flavour) -> Option<OsString> {
    match flavour == Flavour::Sh || invocation.options.contains("posix") {
        true => std::env::var_os("ENV").filter(|file| !file.is_empty()),
        false => invocation.rcfile.cloned(),
    }
}

/// The text, and the file if it is one on disk. One byte past the limit is enough to refuse it.
fn read_script(named: &Path) -> io::Result<(Vec<u8>, Option<PathBuf>)> {
    let descriptor = match named.strip_prefix("/dev/fd").or(named.strip_prefix("/proc/self/fd")) {
        _ if named == "/dev/stdin" => Some(libc::STDIN_FILENO),
        number => number.ok().and_then(|number| number.to_str()?.parse().ok()),
    };
    if let Some(descriptor) = descriptor {
        // A pipe can be read only once, so the shell gets a copy in its place.
        let mut text = Vec::new();
        File::open(named)?.take(MAX_TEXT as u64 + 1).read_to_end(&mut text)?;
        let mut copy = files::anonymous()?;
        copy.write_all(&text)?;
        copy.rewind()?;
        process::replace_descriptor(descriptor, copy)?;
        return Ok((text, None));
    }
    let is_bare = !named.as_os_str().as_bytes().contains(&b'/') && !named.exists();
    let folders = std::env::var_os("PATH").filter(|_| is_bare).unwrap_or_default();
    let mut on_path = std::env::split_paths(&folders).map(|folder| folder.join(named));
    let path = std::path::absolute(on_path.find(|path| path.is_file()).unwrap_or(named.into()))?;
    if fs::metadata(&path)?.is_dir() {
        return Err(nix::Error::EISDIR.into());
    }
    if path == Path::new("/dev/null") {
        return Ok((Vec::new(), None));
    }
    Ok((files::read_regular(&path, MAX_TEXT + 1)?, Some(path)))
}

/// Complains as bash does.
fn unreadable(name: &OsStr, file: &Path, error: &io::Error) -> u8 {
    let known = error.raw_os_error().map(nix::Error::from_raw);
    let cause = known.map_or(error.to_string(), |errno| errno.desc().into());
    let name = if known == Some(nix::Error::EISDIR) { file.as_os_str() } else { name };
    let _ = writeln!(io::stderr(), "{}: {}: {cause}", shown(name.as_ref()), shown(file));
    if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { NOT_EXECUTABLE }
}
