//! Starts a bench's `main` as `cargo bench` would.

use std::ffi::{c_char, c_int};

/// Runs the bench in its crate's `folder`, with cargo's `variables` set.
pub fn run(folder: &str, variables: &[(&str, &str)]) {
    unsafe extern "C" {
        /// The function that rustc puts around the bench's own.
        fn main(count: c_int, arguments: *const *const c_char) -> c_int;
    }
    // A board has no such folder. A bench that needs it there fails with its own message.
    let _ = std::env::set_current_dir(folder);
    for (name, value) in [("CARGO_MANIFEST_DIR", folder)].iter().chain(variables) {
        // SAFETY: the bench has not begun, so no thread of its own reads the environment.
        unsafe { std::env::set_var(name, value) };
    }
    let arguments = Box::leak(Box::new([c"bench".as_ptr(), c"--bench".as_ptr(), std::ptr::null()]));
    // SAFETY: the C library never calls it, since the worker runs from a constructor; and the
    // arguments are C strings that last as long as the process.
    let status = unsafe { main(2, arguments.as_ptr()) };
    assert!(status == 0, "the bench's `main` ended with status {status}");
}
