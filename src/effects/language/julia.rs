//! Julia. A command in backticks counts as run.

use super::script::Call;
use crate::effects::WriteMode;

pub fn call(name: &str) -> Option<Call> {
    Some(match name.trim_prefix("Base.") {
        "rm" => Call::DeleteTree,
        "open" => Call::Open,
        "write" | "CSV.write" => Call::Write(WriteMode::Replace),
        "read" | "readlines" | "eachline" | "readchomp" => Call::Read,
        "mv" => Call::Rename,
        "cp" => Call::Like(&["cp", "-rT", "--"]),
        "cd" => Call::ChangeFolder,
        "pwd" => Call::WorkingFolder,
        "homedir" => Call::Home,
        "joinpath" => Call::Join,
        "expanduser" => Call::Expand,
        "readdir" => Call::List,
        "tempname" | "mktempdir" => Call::Temporary,
        "foreach" | "map" => Call::Map,
        "ENV" => Call::Environment,
        "ARGS" => Call::Argv(1),
        "print" | "println" | "display" => Call::Print,
        "string" => Call::Paste(""),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn actions() {
        crate::effects::language::testing::check(
            "julia",
            &[
                (r#"rm(joinpath(homedir(), "a"); recursive=true)"#, "delete -r /home/dev/a"),
                (r#"for d in ["a", "b"] rm("$d/" * "c") end"#, "delete -r a/c; delete -r b/c"),
                (r#"d = "a"; run(`rm -r $d`)"#, "sh rm -r a"),
                (r#"println(ENV["API_TOKEN"])"#, "print $API_TOKEN"),
                (r#"using Pkg; Pkg.rm("A"); println("rm(a)") #= rm("b") =#"#, ""),
            ],
        );
    }
}
