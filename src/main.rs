fn main() -> std::process::ExitCode {
    thrice::main()
}
