//! A throwaway HOME, with a project in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Home {
    _root: tempfile::TempDir,
    pub home: PathBuf,
    program: String,
}

impl Home {
    /// A repository with a small C project.
    pub fn new(program: &str, folder: &Path) -> Self {
        let root = tempfile::tempdir_in(folder).unwrap();
        let home = Self {
            home: root.path().canonicalize().unwrap(),
            _root: root,
            program: program.into(),
        };
        home.write(".gitignore", "node_modules/\n*.o\n");
        home.write("../.ssh/id_ed25519", "not a key\n");
        home.write("../.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n");
        home.write("Makefile", "all: $(patsubst %.c,%.o,$(wildcard src/*.c))\nCFLAGS = -O2\n");
        let function = |n| format!("void f{n}(int n) {{ while (n--) printf(\"%d\", n * {n}); }}\n");
        let source = format!("#include <stdio.h>\n{}", (0..10).map(function).collect::<String>());
        (0..20).for_each(|n| home.write(&format!("src/{n}.c"), &source));
        home.bash("git init -q && git add -A && git commit -qm first");
        home
    }

    pub fn adopt(&self, project: &Path) {
        let contents = project.canonicalize().unwrap().join(".");
        let contents = shlex::try_quote(contents.to_str().unwrap()).unwrap();
        self.bash(&format!("rm -r src && cp -R {contents} . && git add -A && git commit -qm real"));
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.home.join("project").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// A thousand different contents, in folders of fifty files.
    pub fn files(&self, folder: &str, count: usize) {
        (0..count)
            .for_each(|n| self.write(&format!("{folder}/{}/{n}", n / 50), &(n % 1000).to_string()));
    }

    pub fn bash(&self, command: &str) {
        let argv = ["/bin/bash", "-c", command, &self.program].map(String::from);
        assert!(self.command(&argv).status().unwrap().success(), "{command}");
    }

    pub fn command(&self, argv: &[String]) -> Command {
        let mut command = Command::new(&argv[0]);
        command.args(&argv[1..]).current_dir(self.home.join("project")).env_clear();
        command.envs([("PATH", "/usr/bin:/bin"), ("USER", "dev"), ("GUARDSH_OPERATOR_TTY", "0")]);
        command
            .envs(std::env::var_os("LANG").map(|locale| ("LANG", locale)))
            .env("HOME", &self.home)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command
    }
}
