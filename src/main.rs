use std::process::ExitCode;

fn main() -> ExitCode {
    gcap::Program::from_process().run().into()
}
