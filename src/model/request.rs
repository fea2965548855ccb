//! What the judge is asked, and in which circumstances.

use std::path::PathBuf;

#[derive(Clone, Debug)]
pub enum Request {
    Shell(Script),
    /// A real `execve`, as the gate sees it. `path` is the file, which `argv[0]` need not name.
    Program {
        path: PathBuf,
        argv: Vec<Vec<u8>>,
    },
    /// An agent's own tool, as a hook sees it.
    Tool {
        name: String,
        /// Its named arguments, for the constraints of the rules.
        arguments: serde_json::Map<String, serde_json::Value>,
        reads: Vec<PathBuf>,
        /// Files that it changes in place.
        edits: Vec<PathBuf>,
        /// Files that it creates or replaces whole.
        writes: Vec<PathBuf>,
        deletes: Vec<PathBuf>,
        fetches: Vec<String>,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub text: Vec<u8>,
    /// `$0`, `$1` and so on. May be empty.
    pub arguments: Vec<Vec<u8>>,
    /// The options that are on, by their long names in `set -o` and `shopt`.
    pub options: Vec<String>,
    /// Text that recreates a running shell's variables and functions. It is evaluated first, in
    /// the same shell, and is not itself judged.
    pub prelude: Vec<u8>,
    /// Those of that shell's variables that earlier commands gave a secret.
    pub secret_variables: Vec<SecretVariable>,
    /// The file that the text was read from, if it was.
    pub file: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct SecretVariable {
    pub name: Vec<u8>,
    /// What the secret is known as, such as `$API_TOKEN` or `.env`.
    pub secret: String,
}

/// All paths are absolute, and all but `cwd` have their links resolved.
#[derive(Clone, Debug, Default)]
pub struct Situation {
    pub cwd: PathBuf,
    pub workspace: PathBuf,
    /// The operator's home folder, whatever the command sets `$HOME` to.
    pub home: Option<PathBuf>,
    /// guardsh's own program and folder of rules: they may be read, but not changed.
    pub guard_files: Vec<PathBuf>,
    /// guardsh's state folder, which may not even be read.
    pub guard_state: Option<PathBuf>,
    pub profile: Option<String>,
    pub role: Option<String>,
    /// The untrusted content that has reached this agent's run, if any has.
    pub tainted_by: Option<String>,
    /// The gate will see each program that this request starts, so unknown values can wait.
    pub gated: bool,
}
