//! Turns panics into text, for the crates that call other libraries or are called from C.

use std::panic::{self, AssertUnwindSafe};
use std::{any::Any, cell::Cell, sync::Once};

thread_local! {
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
}

/// The message of a panic that has been caught.
pub fn text_of(payload: &Box<dyn Any + Send>) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or(payload.downcast_ref().copied()).unwrap_or("no cause given")
}

/// Runs `call`, and gives the message of a panic in it instead of printing that. The program's hook
/// still gets every other panic.
pub fn catch_quietly<T>(call: impl FnOnce() -> T) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_QUIET.get() {
                report(panic);
            }
        }));
    });
    let was_quiet = IS_QUIET.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    IS_QUIET.set(was_quiet);
    outcome.map_err(|payload| text_of(&payload).to_owned())
}

#[cfg(test)]
mod tests {
    use std::{env, process::Command};

    /// The hook belongs to the process, so the test runs itself in another.
    #[test]
    fn only_a_panic_that_is_not_caught_is_printed() {
        const IS_CHILD: &str = "WARPFUSE_TEST_PANICS";
        if env::var_os(IS_CHILD).is_some() {
            assert_eq!(super::catch_quietly::<()>(|| panic!("inside")), Err("inside".into()));
            panic!("outside");
        }
        let child = Command::new(env::current_exe().unwrap())
            .args(["--nocapture", "only_a_panic_that_is_not_caught_is_printed"])
            .envs([(IS_CHILD, "1"), ("RUST_BACKTRACE", "0")])
            .output()
            .unwrap();
        let printed = String::from_utf8(child.stderr).unwrap();
        assert!(printed.contains("outside") && !printed.contains("inside"), "{printed}");
    }
}
