//! One shell, fed command after command through a pipe or a terminal.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};

use guardsh::sys::lineage::{self, Process};
use nix::fcntl::OFlag;
use nix::pty::{grantpt, posix_openpt, ptsname_r, unlockpt};

use super::{BASH, eventually, refusals, with_input};
use crate::fixture::{Fixture, GUARDSH, text};

#[test]
fn a_piped_script_gives_the_same_results_as_in_bash() {
    let fixture = Fixture::empty();
    for script in [
        "",
        "x=1\n\n# note\ndeclare -A a=([k]=v)\nf() {\n  echo $x ${a[k]} $LINENO\n}\nf\necho $0 $- $LINENO",
        "false\n\necho $?\nfalse | true\necho ${PIPESTATUS[@]}\n: last\necho $_\n(exit 3)\n",
        "read -r line\ndata, not a command\necho $line\nhead -c 3\nab\necho after\ncat\nthe rest\n",
        "cat <<E | tr a b\na $((1 + 1))\nE\necho 'two\nlines' \\\n  more &&\n  echo and\n",
        "set -e\nfalse && true\necho alive\n! true\necho $?\nfalse\necho dead\n",
        "set -ux\nx=1\necho $x\nset +x\necho $nothing\necho dead\n",
        "trap 'echo bye $?' EXIT\ntrap 'echo error' ERR\nfalse\ntrue\nexit 4\necho dead\n",
        "missing-program\necho $((1 / 0))\necho alive\n",
        "cat &\nwait\necho a background job reads nothing\nsleep 0.01 &\nwait $!\necho $?\n",
        "set -- a 'b c'\nshift\necho \"$@\"\nIFS=:\ncd /usr\ncd /\ncd -\nls /proc/self/fd\n",
        "exec 3>&1 >/dev/null\necho hidden\necho shown >&3\nexec 2>&3\nmissing-program\n",
        "shopt -s expand_aliases\nalias hi='echo hello'\nhi there\necho é\u{1}\r\n",
        "exec cat\nwhat follows\n",
        "cat <<E\nnever ended\n",
        "kill -TERM $$\n",
        "set -e\nexec 3>&1; false && true\necho $?\n(exec false) || echo $?\n",
        "ulimit -n 64\necho one\necho two\n",
        "echo one; set -en\necho two\n",
        "set -- -n\nset +o noexec\necho 'a; set -n'\nfalse && set -n\necho alive\n",
        "v=$(seq 800000); a=($(seq 50000))\ndeclare -A m=([k]=$v)\necho ${#v} ${#a[@]}\nunset v\necho alive\n",
    ] {
        let real = with_input(fixture.command(BASH).arg0("bash"), script.as_bytes());
        let ours = fixture.fed(script);
        let warns = script.contains("never ended");
        assert_eq!(
            (ours.status, text(&ours.stdout)),
            (real.status, text(&real.stdout)),
            "{script}"
        );
        assert!(warns || ours.stderr == real.stderr, "{script}: {ours:?} {real:?}");
    }
}

#[test]
fn a_file_on_standard_input_is_read_no_further_than_bash_reads_it() {
    let fixture = Fixture::empty();
    let long = "line\n".repeat(20_000);
    fixture.write("script", format!("wc -l <<END\n{long}END\nread x\ndata\necho $x\nif\n"));
    let input = File::open(fixture.project.join("script")).unwrap();
    let output = fixture.command(GUARDSH).stdin(input).output().unwrap();
    assert_eq!((text(&output.stdout), output.status.code()), ("20000\ndata\n".into(), Some(2)));
    assert!(text(&output.stderr).contains("syntax error: line 20005:"), "{output:?}");
}

#[test]
fn the_rest_of_a_command_that_is_too_long_is_not_run() {
    let fixture = Fixture::empty();
    let padding = format!("{}\n", "a".repeat(1 << 16)).repeat(65);
    fixture.write("script", format!("cat <<END\n{padding}touch ran\nEND\n"));
    let input = File::open(fixture.project.join("script")).unwrap();
    let output = fixture.command(GUARDSH).stdin(input).output().unwrap();
    assert_eq!((output.status.code(), refusals(&output)), (Some(126), 1));
    assert!(!fixture.exists("ran"));
}

#[test]
fn each_line_is_judged_in_the_shells_real_state_and_a_refusal_does_not_end_it() {
    let fixture = Fixture::furnished();
    fixture.rules("[layers]\ngate = \"off\"\nfloor = \"off\"\n");
    let hidden = |text: &str| format!("$(python3 -c 'print(\"{text}\")')");
    for (set_up, harm) in [
        (format!("d={}", hidden("data")), "rm -r $d"),
        (format!("export D={}", hidden("data")), "sh -c 'rm -r $D'"),
        (format!("a=(x {})", hidden("data")), "rm -r ${a[1]}"),
        (format!("set -- {}", hidden("data")), "rm -r $1"),
        (format!("cd {}", hidden("../Documents")), ": >thesis.txt"),
        ("f() { echo a >>~/.bashrc; }".into(), "f"),
        ("shopt -s expand_aliases; alias ls='rm -r data'".into(), "ls"),
        (format!(": {}", hidden("data")), "rm -r $_"),
        (format!("BASH_OWN={}", hidden("data")), "rm -r $BASH_OWN"),
        (format!("[[ {} =~ d.* ]]", hidden("data")), "rm -r $BASH_REMATCH"),
        ("a=(data $(seq 50000))".into(), "rm -r ${a[0]}"),
        ("declare -A a=([k]=data [l]=$(seq 50000))".into(), "rm -r ${a[k]}"),
        ("v=$(seq 50000)/../data".into(), "rm -r ${v##*/}"),
        ("ulimit -n 64".into(), "rm -r data"),
        ("x=$(cut -d= -f2 .env)\n:\na=(1 \"$x\")\nunset x".into(), "echo ${a[1]}"),
        (":".into(), "{ :; } >~/.bashrc"),
        (":".into(), "exec 3>~/.bashrc"),
        (":".into(), "builtin() { :; }"),
    ] {
        let output = fixture.fed(&format!("{set_up}\n{harm}\necho status $?\n"));
        assert_eq!(text(&output.stdout), "status 126\n", "{harm}: {output:?}");
        assert_eq!(text(&output.stderr).lines().count(), 1, "{harm}: {output:?}");
    }
    assert!(fixture.exists("data/results.csv"));
    assert_eq!(fixture.read("../.bashrc"), "# shell set-up\n");
    let output = fixture.fed(&format!("d={}\nrm -r $d\n", hidden("dist")));
    assert!(refusals(&output) == 0 && !fixture.exists("dist"), "{output:?}");
}

#[test]
fn a_variable_is_a_secret_only_for_as_long_as_it_holds_one() {
    let output = Fixture::furnished().fed("x=$(cut -d= -f2 .env)\necho $x\nx=plain\necho $x\n");
    assert_eq!((text(&output.stdout), refusals(&output)), ("plain\n".into(), 1));
}

#[test]
fn a_shell_that_loses_its_link_to_the_guard_ends() {
    let fixture = Fixture::empty();
    for loss in ["ulimit -n 20", "for n in {3..99}; do eval \"exec $n>&-\"; done"] {
        let lines = format!("{loss}\n: >unjudged\n");
        assert_eq!(fixture.fed(&lines).status.code(), Some(2), "{loss}");

        let mut terminal = Terminal::open(&fixture);
        terminal.expect(&lines, "Bad file descriptor");
        eventually("the shell ends", || terminal.shell.try_wait().unwrap().is_some());
        assert!(!fixture.exists("unjudged"), "{loss}");
    }
}

#[test]
fn a_command_is_answered_before_the_next_is_sent_and_each_is_logged_and_undone_alone() {
    let fixture = Fixture::furnished();
    fixture.approve_all();
    let mut guardsh = fixture.command(GUARDSH);
    let mut shell = guardsh.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(shell.stdout.take().unwrap()).lines();
    for (command, status) in [("rm notes.txt", "0"), ("rm -r data", "0"), ("(exit 5)", "5")] {
        writeln!(shell.stdin.as_ref().unwrap(), "{command}\necho $?").unwrap();
        assert_eq!(lines.next().unwrap().unwrap(), status);
        let logged = fixture.logged().into_iter().find(|record| record["command"] == command);
        assert_eq!(logged.unwrap()["status"].to_string(), status);
    }
    assert!(shell.wait().unwrap().success());
    assert_eq!(fixture.asks().len(), 1);
    assert!(fixture.guardsh(&["undo"]).status.success());
    assert!(fixture.exists("data/results.csv") && !fixture.exists("notes.txt"));
}

/// guardsh as the leader of a pseudo-terminal, as agents start it.
pub(super) struct Terminal {
    shell: Child,
    keys: File,
    screen: Arc<Mutex<String>>,
}

impl Terminal {
    pub fn open(fixture: &Fixture) -> Self {
        fixture.write("../.bashrc", "PS1='<$?>ready '\nPS2='more '\nalias wipe='rm -r data'\n");
        // Both ends close on `exec` from the start, or other tests' programs would inherit them.
        let master = posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let mut options = File::options();
        options.read(true).write(true).custom_flags(libc::O_NOCTTY);
        let end = || Stdio::from(options.open(ptsname_r(&master).unwrap()).unwrap());
        let mut command = fixture.command("setsid");
        command
            .args(["--ctty", GUARDSH])
            .env("TERM", "dumb")
            .stdin(end())
            .stdout(end())
            .stderr(end());
        let (keys, screen) =
            (File::from(OwnedFd::from(master)), Arc::new(Mutex::new(String::new())));
        let (mut output, shown) = (keys.try_clone().unwrap(), screen.clone());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut bytes) {
                *shown.lock().unwrap() += &text(&bytes[..length]);
            }
        });
        let mut terminal = Self { shell: command.spawn().unwrap(), keys, screen };
        terminal.expect("", "<0>ready ");
        terminal
    }

    /// Types `keys`, and returns all that is shown until `end` is.
    pub fn expect(&mut self, keys: &str, end: &str) -> String {
        self.keys.write_all(keys.as_bytes()).unwrap();
        eventually(&format!("{keys:?} gives {end:?}"), || {
            self.screen.lock().unwrap().contains(end)
        });
        std::mem::take(&mut self.screen.lock().unwrap())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.shell.kill();
        let _ = self.shell.wait();
        if std::thread::panicking() {
            eprintln!("the screen: {:?}", self.screen.lock());
        }
    }
}

#[test]
fn on_a_terminal_it_prompts_edits_and_keeps_its_state() {
    let fixture = Fixture::furnished();
    let mut terminal = Terminal::open(&fixture);
    terminal.expect("x=41; cd src; (exit 3)\n", "<3>ready ");
    terminal.expect("\n", "<3>ready ");
    terminal.expect("for i in 1\n", "more ");
    let shown = terminal.expect("do echo $((x + i)) ${PWD##*/}; done\n", "<0>ready ");
    assert!(shown.contains("\r\n42 src\r\n"), "{shown:?}");
    terminal.expect("cd ..; echo $((++x))\n", "42\r\n<0>ready ");
    for harm in [
        "wipe\n",
        "echo a >~/.bashrc\n",
        "PROMPT_COMMAND='echo a >~/.bashrc'\n",
        "PS1='$(echo a >~/.bashrc)'\n",
    ] {
        assert!(terminal.expect(harm, "<126>ready ").contains("Tell the user"));
    }
    terminal.expect("fi\n", "<2>ready ");
    assert!(!terminal.expect("history\n", "<0>ready ").contains("guardsh_step"));
    terminal.expect("read -r y; echo \"[$y]\"\ntyped\n", "[typed]\r\n<0>ready ");
    terminal.expect("exit 9\n", "exit");
    assert_eq!(terminal.shell.wait().unwrap().code(), Some(9));
    assert!(fixture.exists("data/results.csv"));
}

#[test]
fn on_a_terminal_no_key_runs_code() {
    let fixture = Fixture::empty();
    let mut terminal = Terminal::open(&fixture);
    let bind = "bind -x '\"\\C-t\": : >bound'; bind -x '\"\\C-xt\": : >longer'; (exit 3)\n";
    terminal.expect(bind, "<3>ready ");
    terminal.expect("\x14\x18t: $(: >expanded)\x1b\x05\x15(exit 4)\n", "<4>ready ");
    assert_eq!(fixture.git("status --short"), "");
}

#[test]
fn on_a_terminal_it_has_job_control() {
    let fixture = Fixture::empty();
    let mut terminal = Terminal::open(&fixture);
    terminal.expect("cat -n\nup\n", "1\tup");
    assert!(terminal.expect("\x1a", "<148>ready ").contains("Stopped"));
    assert!(terminal.expect("jobs\n", "<0>ready ").contains("cat -n"));
    terminal.expect("fg\nagain\n", "2\tagain");
    terminal.expect("\x03", "<130>ready ");
    terminal.expect("echo 'unfinished\n", "more ");
    // Just after its prompt, bash's `read -e` notices Ctrl-C only with the next key.
    let rests = |it: Process| it.state == 'S' || it.directory() != Some(fixture.project.clone());
    eventually("the shell rests", || lineage::all().all(rests));
    terminal.expect("\x03", "<130>ready ");
    terminal.expect("echo $((6 * 7))\n", "42\r\n<0>ready ");
    terminal.expect("cat >/dev/null <<E\n", "more ");
    terminal.expect("E\n", "<0>ready ");
    terminal.expect("exit\n", "exit");
    assert!(terminal.shell.wait().unwrap().success());
}
