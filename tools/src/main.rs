//! The `busctl` program.

fn main() -> std::process::ExitCode {
    busctl::main(avbus::Bench::builder())
}
