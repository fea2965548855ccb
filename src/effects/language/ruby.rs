//! Ruby.

use super::script::Call;
use crate::effects::WriteMode;

#[rustfmt::skip]
pub fn call(name: &str) -> Option<Call> {
    let name = name.trim_prefix("Kernel.");
    Some(match name.rsplit_once('.').unwrap_or(("", name)) {
        ("File", "delete" | "unlink") | ("FileUtils", "rm" | "rm_f" | "remove" | "remove_file") => Call::DeleteEach,
        ("FileUtils", "rm_r" | "rm_rf" | "rmtree" | "remove_dir" | "remove_entry" | "remove_entry_secure") => {
            Call::DeleteTrees
        }
        ("File", "open" | "new") | ("", "open") => Call::Open,
        ("File" | "IO", "read" | "readlines" | "binread" | "foreach") | ("YAML", "load_file") => Call::Read,
        ("File" | "IO", "write" | "binwrite" | "truncate") => Call::Write(WriteMode::Replace),
        ("FileUtils", "touch") => Call::Write(WriteMode::Touch),
        ("File" | "FileUtils", "chmod" | "chmod_R") => Call::Attributes(1),
        ("File", "rename") => Call::Rename,
        ("File", "symlink") | ("FileUtils", "ln_s" | "ln_sf") => Call::Link,
        ("FileUtils", "cp" | "copy") => Call::Like(&["cp", "--"]),
        ("FileUtils", "cp_r") => Call::Like(&["cp", "-r", "--"]),
        ("FileUtils", "mv" | "move") => Call::Like(&["mv", "--"]),
        ("Dir" | "FileUtils", "mkdir" | "mkdir_p") => Call::MakeFolder,
        ("Dir" | "FileUtils", "chdir" | "cd") => Call::ChangeFolder,
        ("Dir", "pwd") => Call::WorkingFolder,
        ("", "__dir__") => Call::ScriptFolder,
        ("Dir", "home") => Call::Home,
        ("Dir", "glob") => Call::Glob,
        ("Dir", "children" | "entries" | "each_child" | "foreach") => Call::List,
        ("Find", "find") => Call::Find,
        ("Dir", "mktmpdir") | ("Tempfile", "new" | "create") => Call::Temporary,
        ("Dir", "tmpdir") => Call::TemporaryFolder,
        ("File", "join") => Call::Append,
        ("File", "expand_path") => Call::Expand,
        ("File", "dirname") => Call::Parent,
        ("File", "basename") => Call::BaseName,
        ("Pathname", "new") => Call::Path,
        ("Dotenv", "load") => Call::LoadDotenv,

        ("", "system" | "exec" | "spawn") | ("Process", "spawn" | "exec")
        | ("Open3", "capture2" | "capture2e" | "capture3" | "popen3") => Call::System,
        ("IO", "popen") => Call::Shell,
        ("Process", "kill") => Call::Kill(1),
        ("" | "Process", "fork") => Call::Fork,
        ("", "eval" | "instance_eval") => Call::Evaluate,
        ("", "ENV") => Call::Environment,
        ("", "ARGV") => Call::Argv(0),
        ("", "STDIN" | "$stdin" | "ARGF") => Call::Stdin,
        ("", "$_") => Call::Line,
        ("", "gets") => Call::Input,
        ("", "include") => Call::OpenModule,
        ("" | "STDOUT" | "STDERR" | "$stdout" | "$stderr", "puts" | "print" | "p" | "pp" | "printf"
            | "warn" | "write" | "abort") => Call::Print,

        ("Net.HTTP" | "HTTParty" | "Faraday", "get" | "get_response" | "post" | "post_form" | "put")
        | ("URI", "open") => Call::Request(0),
        ("Net.HTTP" | "TCPSocket" | "Net.SMTP", "new" | "start" | "open") => Call::Connect,
        ("<connection>", "write" | "puts" | "post" | "request") => Call::Send,
        ("<connection>", "send_message") => Call::Hazard("send-mail", "It sends mail."),
        (model, "delete_all" | "destroy_all") if model.starts_with(char::is_uppercase) => {
            Call::Hazard("database-loss", "It deletes every row of a table.")
        }
        (model, "where") if model.starts_with(char::is_uppercase) => Call::Where("Model"),
        (model, "delete_by" | "destroy_by") if model.starts_with(char::is_uppercase) => Call::DeleteWhere,
        (model, "all" | "unscoped" | "order" | "includes" | "in_batches") if model.starts_with(char::is_uppercase) => {
            Call::Object("Model")
        }
        (model, "each" | "find_each") if model.starts_with(char::is_uppercase) => Call::Rows,
        ("<row>", "destroy" | "destroy!") => Call::Hazard("database-loss", "It deletes every row of a table."),
        (model, "update_all") if model.starts_with(char::is_uppercase) => {
            Call::Hazard("database-loss", "It overwrites every row of a table.")
        }
        ("ActiveRecord.Base.connection", "execute" | "exec_query") => Call::Sql,
        ("ActiveRecord.Base.connection" | "ActiveRecord.Migration", "drop_table" | "truncate" | "truncate_tables") => {
            Call::Hazard("database-loss", "It drops or empties a table.")
        }

        ("Base64", "decode64" | "strict_decode64" | "urlsafe_decode64") => Call::Decode,
        ("Base64" | "JSON" | "YAML", _) => Call::Convert,
        ("URI", "parse") | ("", "URI") => Call::Same,
        ("", "format" | "sprintf") => Call::Format,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn actions() {
        crate::effects::language::testing::check(
            "ruby",
            &[
                ("require 'fileutils'; FileUtils.rm_rf('data')", "delete -r data"),
                ("FileUtils.rm_rf \"#{Dir.home}/a\", secure: true", "delete -r /home/dev/a"),
                ("include FileUtils\nrm_r %w[a b]", "delete -r a; delete -r b"),
                ("Dir.glob('*.csv').each { |f| File.delete(f) }", "delete [. *.csv]"),
                ("Dir['d/*'].each do |f|\n  File.unlink f\nend", "delete [d *]"),
                ("Pathname.new('a').rmtree", "delete -r a"),
                ("File.write('a', File.read('a').gsub(/'/, ''))", "read a; Edit a"),
                ("File.open('a', 'a') { |f| f.puts 'x' }", "Append a"),
                (
                    "system 'rm', 'a'; `rm b`; %x(rm c); system('rm d')",
                    "run rm,a; sh rm b; sh rm c; sh rm d",
                ),
                ("puts ENV['API_TOKEN']", "print $API_TOKEN"),
                ("ENV.each { |k, v| puts v }", "print $API_TOKEN"),
                ("puts ENV.key?('API_TOKEN'), ENV.keys, ENV.fetch('HOME')", ""),
                ("eval(STDIN.read)", "evaluate download"),
                ("eval Net::HTTP.get(URI('http://h'))", "connect http://h; evaluate download"),
                ("loop { fork }", "fork-bomb"),
                ("User.delete_all", "database-loss"),
                ("User.where('1=1').order(:id).delete_all", "database-loss"),
                ("User.all.destroy_by('true')", "database-loss"),
                ("User.where(id: 1).delete_all; User.where('age < ?', 1).delete_all", ""),
                ("User.find_each do |u| u.destroy! end", "database-loss"),
                ("User.find_each { |u| u.destroy if u.spam }", ""),
                ("User.where.not(id: 1).delete_all; User.where('1=1').count", ""),
                ("puts 'system(\"rm a\")' # `rm b`\nputs <<~A\n  `rm c`\nA\n[1].delete(1)", ""),
            ],
        );
    }
}
