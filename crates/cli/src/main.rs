//! The `cvcqa` command.

// The system's allocator hands large buffers back at every step, which costs a quarter of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cvcqa::cli::main()
}
