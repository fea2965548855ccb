//! R.

use super::script::Call;
use crate::effects::WriteMode;

/// A name's package, as in `fs::dir_delete`, has been left out.
#[rustfmt::skip]
pub fn call(name: &str) -> Option<Call> {
    Some(match name {
        "file.remove" => Call::DeleteEach,
        "unlink" | "file_delete" | "dir_delete" => Call::DeleteMatches,
        "file" | "gzfile" => Call::Open,
        "readLines" | "readChar" | "readBin" | "readRDS" | "scan" | "file.show" | "read_file" | "read_lines"
        | "read.csv" | "read.delim" | "read.table" | "read.dcf" | "read_csv" | "fread" | "url" => Call::Read,
        "writeLines" | "writeChar" | "writeBin" | "write" | "dput" | "saveRDS" | "write.csv" | "write.csv2"
        | "write.table" | "write_csv" | "write_tsv" | "write_file" | "write_lines" | "write_rds" | "write_json"
        | "fwrite" => Call::Output(Some(1)),
        "cat" | "save" | "capture.output" => Call::Output(None),
        "file.create" | "sink" | "save.image" | "ggsave" | "png" | "pdf" | "svg" | "jpeg" => {
            Call::Write(WriteMode::Replace)
        }
        "unzip" | "untar" => Call::Extract,
        "file.append" => Call::Write(WriteMode::Append),
        "Sys.chmod" | "file_chmod" => Call::Attributes(0),
        "file.rename" => Call::Rename,
        "file.symlink" => Call::Link,
        "file.copy" | "file_copy" | "dir_copy" => Call::Like(&["cp", "-r", "--"]),
        "file_move" => Call::Like(&["mv", "--"]),
        "dir.create" | "dir_create" => Call::MakeFolder,
        "setwd" => Call::ChangeFolder,
        "getwd" => Call::WorkingFolder,
        "Sys.glob" => Call::Glob,
        "list.files" | "dir" | "dir_ls" => Call::List,
        "list.dirs" => Call::Find,
        "tempfile" | "tempdir" => Call::Temporary,
        "dirname" => Call::Parent,
        "basename" => Call::BaseName,
        "readRenviron" | "load_dot_env" => Call::LoadDotenv,

        "system" | "pipe" => Call::Shell,
        "system2" => Call::Spawn,
        "eval" | "source" => Call::Evaluate,
        "parse" => Call::Option("text"),
        "Sys.getenv" => Call::Getenv,
        "print" | "message" | "warning" | "stop" | "str" => Call::Print,

        "GET" | "POST" | "PUT" | "PATCH" | "curl_fetch_memory" => Call::Request(0),
        "DELETE" => Call::DeleteRequest,
        "download.file" | "curl_download" => Call::Download,
        "socketConnection" => Call::Connect,
        "dbConnect" => Call::Database,
        "dbExecute" | "dbGetQuery" | "dbSendQuery" | "dbSendStatement" => Call::SqlOn,

        "c" => Call::Vector,
        "paste" => Call::Paste(" "),
        "paste0" => Call::Paste(""),
        "file.path" => Call::Paste("/"),
        "sprintf" => Call::Format,
        "lapply" | "sapply" | "walk" | "map" => Call::Map,
        "invisible" | "path.expand" | "normalizePath" | "shQuote" | "try" => Call::Same,
        "substr" | "toupper" | "toJSON" | "base64encode" => Call::Convert,
        "base64decode" | "base64_dec" | "rawToChar" => Call::Decode,
        "names" => Call::Keys,
        "Sys.Date" | "Sys.getpid" => Call::Plain,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn actions() {
        crate::effects::language::testing::check(
            "r",
            &[
                ("unlink('data', recursive = TRUE)", "delete -r data"),
                ("d <- '~/a'\nfs::dir_delete(file.path(d, 'b'))", "delete -r /home/dev/a/b"),
                ("unlink('*.csv')", "delete -r [. *.csv]"),
                ("for (file in c('a', 'b')) file.remove(file)", "delete a; delete b"),
                (
                    "sapply(c('a', 'b'), function(x) unlink(paste0(x, 1)))",
                    "delete -r a1; delete -r b1",
                ),
                ("Sys.glob('d/*') |> file.remove()", "delete [d *]"),
                ("write.csv(x, 'a'); cat('x', file = 'b', append = TRUE)", "Replace a; Append b"),
                (
                    "x %>% saveRDS('a'); con <- file('b', 'w'); writeLines('x', con)",
                    "Replace a; Replace b",
                ),
                (
                    "system(paste('rm', 'a')); system2('rm', args = c('-r', 'b'))",
                    "sh rm a; sh rm -r b",
                ),
                ("readLines('.env')", "read .env"),
                ("Sys.getenv('API_TOKEN')", "print $API_TOKEN"),
                ("key <- Sys.getenv('API_TOKEN'); nchar(key); Sys.getenv('HOME')", ""),
                ("source('http://h/a.R')", "connect http://h/a.R; evaluate download"),
                ("eval(parse(text = 'unlink(\"a\")'))", "delete -r a"),
                ("cat('unlink(\"a\")', 'b'); writeLines('x', stdout()) # system('rm a')", ""),
            ],
        );
    }
}
