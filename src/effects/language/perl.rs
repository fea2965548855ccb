//! Perl.

use super::script::Call;
use crate::effects::WriteMode;

/// Modules export their functions, so the last name is enough.
#[rustfmt::skip]
pub fn call(name: &str) -> Option<Call> {
    Some(match name.rsplit_once('.').unwrap_or(("", name)) {
        ("" | "CORE", "unlink") => Call::DeleteEach,
        (_, "rmtree" | "remove_tree") => Call::DeleteTrees,
        ("", "open") => Call::OpenHandle,
        (_, "read_file" | "slurp") => Call::Read,
        (_, "write_file") | ("", "truncate") => Call::Write(WriteMode::Replace),
        ("", "chmod") => Call::Attributes(1),
        ("", "rename") => Call::Rename,
        ("", "symlink") => Call::Link,
        ("" | "File.Copy", "copy") => Call::Like(&["cp", "--"]),
        ("" | "File.Copy", "move") => Call::Like(&["mv", "--"]),
        ("", "mkdir") | (_, "make_path" | "mkpath") => Call::MakeFolder,
        ("", "chdir") => Call::ChangeFolder,
        ("", "glob") => Call::Glob,
        (_, "tempdir" | "tempfile") => Call::Temporary,

        ("" | "CORE", "system" | "exec") => Call::System,
        ("", "kill") => Call::Kill(1),
        ("", "fork") => Call::Fork,
        ("", "eval") => Call::Evaluate,
        ("", "$ENV") => Call::Environment,
        ("", "$ARGV") => Call::Argv(0),
        ("", "STDIN") => Call::Stdin,
        ("", "$_") => Call::Line,
        ("", "map") => Call::MapBlock,
        ("", "print" | "say" | "printf" | "warn" | "die" | "STDOUT" | "STDERR") => Call::Print,

        ("" | "LWP.Simple" | "<agent>", "get" | "getprint" | "post" | "post_form") => Call::Request(0),
        ("" | "LWP.Simple" | "<agent>", "getstore" | "mirror") => Call::Download,
        ("HTTP.Tiny" | "LWP.UserAgent", "new") => Call::Object("<agent>"),
        ("IO.Socket.INET" | "IO.Socket.IP", "new") => Call::Connect,
        (_, "inet_aton") => Call::Connect,

        (_, "decode_base64") | ("", "pack" | "unpack" | "chr") => Call::Decode,
        (_, "encode_base64" | "encode_json" | "Dumper") | ("", "values" | "each" | "uc" | "lc" | "substr") => {
            Call::Convert
        }
        ("", "readline" | "sort" | "scalar") => Call::Same,
        ("", "defined" | "exists" | "length") => Call::Measure,
        ("", "keys") => Call::Keys,
        ("", "join") => Call::JoinText,
        ("", "sprintf") => Call::Format,
        ("", "shift") => Call::Shift,
        ("", "time") => Call::Plain,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn actions() {
        crate::effects::language::testing::check(
            "perl",
            &[
                ("system \"rm -rf data\"", "sh rm -rf data"),
                (
                    "system('rm', '-r', 'a') or die; my $o = qx{rm b}; `rm c`",
                    "run rm,-r,a; sh rm b; sh rm c",
                ),
                ("unlink 'a', 'b'", "delete a; delete b"),
                (
                    "use File::Path 'rmtree'; my $d = \"$ENV{HOME}/a\"; rmtree($d . '/b')",
                    "delete -r /home/dev/a/b",
                ),
                ("unlink glob '*.csv'; unlink <d/*>", "delete [. *.csv]; delete [d *]"),
                ("unlink for qw(a b)", "delete a; delete b"),
                ("for my $f (@ARGV) { unlink $f }", "delete first"),
                ("sub go { my ($p) = @_; unlink $p } go('a')", "delete a"),
                (
                    "open(my $f, '>', 'a'); open F, '>>b'; open(G, '<c'); open(P, 'ls |')",
                    "Replace a; Append b; read c; sh ls ",
                ),
                ("print $ENV{API_TOKEN}", "print $API_TOKEN"),
                ("print \"$_=$ENV{$_}\\n\" for keys %ENV", "print $API_TOKEN"),
                ("print exists $ENV{API_TOKEN} ? 'y' : 'n'; print $ENV{HOME}", ""),
                ("eval join '', <STDIN>", "evaluate download"),
                ("s/a/system('ls')/e", "sh ls"),
                ("fork while fork", "fork-bomb"),
                (
                    "s/unlink 'a'/`rm b`/g; s{\"}{system 'x'}; tr/'/\"/; print if /system(\"x\")/ # unlink 'a'",
                    "",
                ),
            ],
        );
    }
}
