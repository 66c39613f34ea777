//! The `gnn` program.

fn main() -> std::process::ExitCode {
    gnn_cli::main(std::env::args_os().collect()).into()
}
