//! To whoever signals it, guardsh is the shell.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStdout, Stdio};

use guardsh::sys::lineage;
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use super::eventually;
use crate::fixture::{Fixture, GUARDSH};

/// A command that leads a process group, and has printed its first line.
struct Running {
    child: Child,
    output: BufReader<ChildStdout>,
    pid: Pid,
}

impl Running {
    fn start(fixture: &Fixture, command: &str) -> Self {
        let mut guardsh = fixture.command(GUARDSH);
        guardsh.args(["-c", command]).process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = guardsh.spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut running = Self { pid: Pid::from_raw(child.id() as i32), child, output };
        running.line();
        running
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line
    }

    /// Without closing its input, which `wait` would do.
    fn fatal_signal(mut self) -> Option<i32> {
        let _input = self.child.stdin.take();
        let signal = self.child.wait().unwrap().signal();
        self.output.read_to_end(&mut Vec::new()).unwrap();
        signal
    }
}

/// Every process of a command, and of its guard, starts in the project.
pub(super) fn none_is_left(fixture: &Fixture) {
    let is_left = |process: lineage::Process| process.directory() == Some(fixture.project.clone());
    eventually("no process is left", || !lineage::all().any(is_left));
}

#[test]
fn it_dies_of_the_signal_and_leaves_nothing_behind() {
    let fixture = Fixture::empty();
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGKILL] {
        let alone = Running::start(&fixture, "echo ready; read -r line");
        kill(alone.pid, signal).unwrap();
        assert_eq!(alone.fatal_signal(), Some(signal as i32));
        let group = Running::start(&fixture, "(echo ready; exec cat) | cat; echo after");
        killpg(group.pid, signal).unwrap();
        assert_eq!(group.fatal_signal(), Some(signal as i32));
        none_is_left(&fixture);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn no_signal_arrives_twice() {
    // Real-time signals are queued, so a second copy could not hide behind the first.
    let fixture = Fixture::empty();
    fixture.write(
        "count.py",
        "import signal as s\n\
         both = {s.SIGRTMIN, s.SIGRTMIN + 1}\n\
         s.pthread_sigmask(s.SIG_BLOCK, both)\n\
         print(flush=True)\n\
         count = 0\n\
         while s.sigwait(both) == s.SIGRTMIN: count += 1\n\
         print(count)\n",
    );
    let mut running = Running::start(&fixture, "python3 count.py");
    let send = format!("kill -RTMIN -- -{0}; kill -RTMIN {0}; kill -RTMIN+1 {0}", running.pid);
    assert!(fixture.command(super::BASH).args(["-c", &send]).status().unwrap().success());
    assert_eq!(running.line(), "2\n");
    assert!(running.child.wait().unwrap().success());
}

#[test]
fn it_stops_and_continues_with_the_shell() {
    let fixture = Fixture::empty();
    let mut running = Running::start(&fixture, "echo ready; read -r line; echo done");
    for send in [killpg, kill, kill, killpg].repeat(3) {
        send(running.pid, Signal::SIGTSTP).unwrap();
        let stopped = waitpid(running.pid, Some(WaitPidFlag::WUNTRACED)).unwrap();
        assert_eq!(stopped, WaitStatus::Stopped(running.pid, Signal::SIGTSTP));
        send(running.pid, Signal::SIGCONT).unwrap();
        // A stop that comes while the three are still waking may be lost.
        let group = || lineage::all().filter(|it| it.group == running.pid.as_raw());
        eventually("all continue", || group().chain(group()).all(|it| it.state == 'S'));
    }
    drop(running.child.stdin.take());
    assert_eq!(running.line(), "done\n");
    assert!(running.child.wait().unwrap().success());
}

#[test]
fn a_reader_that_leaves_ends_it_with_sigpipe() {
    let fixture = Fixture::empty();
    let Running { mut child, output, .. } = Running::start(&fixture, "yes");
    drop(output);
    assert_eq!(child.wait().unwrap().signal(), Some(Signal::SIGPIPE as i32));
}

#[test]
fn a_shell_can_signal_its_own_group() {
    let fixture = Fixture::empty();
    for target in ["0", "-$$"] {
        let running =
            Running::start(&fixture, &format!("sleep 600 & echo; kill -- {target}; wait"));
        assert_eq!(running.fatal_signal(), Some(Signal::SIGTERM as i32));
        none_is_left(&fixture);
    }
}

#[test]
fn output_ends_when_the_shell_closes_it() {
    let fixture = Fixture::empty();
    let mut running = Running::start(&fixture, "echo ready; exec >&-; read -r line");
    assert_eq!(running.line(), "");
    assert_eq!(running.child.wait().unwrap().code(), Some(1));
}
