//! The `plugsync` command.

fn main() -> std::process::ExitCode {
    plugsync::main()
}
