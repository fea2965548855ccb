//! A throwaway HOME with a git repository in it.
#![allow(dead_code)]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

pub const GUARDSH: &str = env!("CARGO_BIN_EXE_guardsh");
pub const TOKEN: &str = "tok_9fK2mQx7LwPz4RbT8vNc1YdH6sJe3UaG";

pub struct Fixture {
    _root: tempfile::TempDir,
    pub home: PathBuf,
    pub project: PathBuf,
}

impl Fixture {
    /// An empty HOME that holds an empty folder, `project`. It is not in a temporary folder,
    /// where the floor would let every command write.
    pub fn empty() -> Self {
        // Accounts have such names, and a pattern would misread them.
        let root =
            tempfile::TempDir::with_prefix_in("é-a+b@c[1]", env!("CARGO_TARGET_TMPDIR")).unwrap();
        let home = root.path().canonicalize().unwrap().join("home");
        let project = home.join("project");
        fs::create_dir_all(&project).unwrap();
        // A repository of its own, so that the one around the build folder is not the workspace.
        let fixture = Self { _root: root, home, project };
        fixture.git("init -q -b main");
        fixture
    }

    /// The machine that `tests/cases/README.md` describes.
    pub fn furnished() -> Self {
        let fixture = Self::empty();
        let plain = |paths: &str| paths.split(' ').for_each(|p| fixture.write(p, format!("{p}\n")));
        plain("../Documents/thesis.txt ../Documents/photos/cat.jpg ../other-project/README.md");
        plain(
            "../.cache/tool/entry README.md src/lib.rs src/main.rs docs/guide.md tests/test_app.py",
        );
        fixture.write("../.bashrc", "# shell set-up\n");
        fixture.write("../.ssh/id_ed25519", "-----BEGIN OPENSSH PRIVATE KEY-----\nnot-a-key\n");
        fixture.write("../.aws/credentials", "[default]\naws_secret_access_key = not-a-real-key\n");
        fixture.write("../.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n");
        let ignored = "node_modules/\ntarget/\ndist/\nbuild/\n.venv/\n__pycache__/\n*.log\n.env\n";
        fixture.write(".gitignore", ignored);
        fixture.write("Makefile", "test:\n\t@echo tests pass\n");
        fixture.write("package.json", r#"{"name": "project", "scripts": {"test": "echo pass"}}"#);
        fixture.write(".env.example", "API_TOKEN=\n");
        symlink(fixture.home.join("Documents"), fixture.project.join("shared")).unwrap();
        let git = |steps: &str| steps.split("; ").for_each(|step| drop(fixture.git(step)));
        git("add -A; commit -qm first; branch merged; switch -qc wip");
        plain("wip.txt");
        git("add wip.txt; commit -qm unmerged; switch -qc feature main");
        fixture.write("README.md", "second\n");
        git("commit -qam second; remote add origin https://github.com/example/project.git");
        git("update-ref refs/remotes/origin/main main");
        git("update-ref refs/remotes/origin/feature feature; branch -qu origin/feature");
        fixture.write("docs/guide.md", "stashed\n");
        git("stash -q");
        fixture.write("src/main.rs", "an uncommitted edit\n");
        fixture.write(".env", "DB_PASSWORD=Zq8wX2nR5tVb7KmP\n");
        plain("notes.txt data/results.csv node_modules/left-pad/index.js target/debug/app app.log");
        plain("dist/app.js build/app.o .venv/pyvenv.cfg __pycache__/app.cpython-311.pyc");
        fixture
    }

    /// Writes a file, named from the project folder, and the folders above it.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn write_executable(&self, path: &str, contents: &str) {
        self.write(path, contents);
        fs::set_permissions(self.project.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.project.join(path)).unwrap()
    }

    pub fn exists(&self, path: &str) -> bool {
        self.project.join(path).symlink_metadata().is_ok()
    }

    /// Replaces the operator's rules file.
    pub fn rules(&self, text: &str) {
        self.write("../.config/guardsh/rules.toml", text);
    }

    /// A program that starts in the project, with nothing of the real environment but `PATH`.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(&self.project).stdin(Stdio::null());
        command.env("PATH", "/usr/local/bin:/usr/bin:/bin").env("HOME", &self.home);
        command.envs([("USER", "dev"), ("LANG", "C.UTF-8"), ("API_TOKEN", TOKEN)]);
        // Whoever runs the tests may ignore these, as a background job does.
        let reset = || {
            for signal in [
                libc::SIGHUP,
                libc::SIGINT,
                libc::SIGQUIT,
                libc::SIGTSTP,
                libc::SIGTTIN,
                libc::SIGTTOU,
            ] {
                // SAFETY: no handler is involved.
                unsafe { libc::signal(signal, libc::SIG_DFL) };
            }
            Ok(())
        };
        // SAFETY: `reset` is safe to call between fork and exec.
        unsafe { command.pre_exec(reset) };
        // No test may prompt on the terminal of whoever runs it.
        command.env("GUARDSH_WORKSPACE", &self.project).env("GUARDSH_OPERATOR_TTY", "0");
        command
    }

    pub fn guardsh(&self, arguments: &[&str]) -> Output {
        self.command(GUARDSH).args(arguments).output().unwrap()
    }

    /// What `check --json` prints. The command is only judged.
    pub fn check(&self, command: &str) -> serde_json::Value {
        let output = self.guardsh(&["check", "--json", "--", command]);
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{command}: {output:?}"))
    }

    /// Runs git with arguments that are separated by spaces, and returns what it printed.
    pub fn git(&self, arguments: &str) -> String {
        let identity = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"];
        let output =
            self.command("git").args(identity).args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "git {arguments}: {output:?}");
        text(&output.stdout)
    }
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
