//! The platform under Linux.

mod affinity;
mod caches;
mod channel;
mod clock;
mod counters;
mod cpu;
mod fault;
mod machine;
mod memory;
mod meter;
mod placement;
pub(crate) mod threads;

pub(crate) use affinity::core_pairs;
pub use caches::{cache_line_bytes, can_flush_lines, flush_line, has_data_cache};
pub(crate) use caches::{empty_caches, last_cache_bytes};
pub(crate) use channel::{flush, read_byte, write};
pub(crate) use memory::{BUFFER_ALIGNMENT, allocate, release_buffers};
pub(crate) use meter::Meter;
pub(crate) use placement::with_stack;

/// Runs before anything else.
pub(crate) fn start() {
    channel::open();
    fault::catch_all();
    threads::start_own(fault::end_with_the_host);
}

/// The trimmed text of a file in `/proc` or `/sys`, if this kernel has it.
fn kernel_file(path: impl AsRef<std::path::Path>) -> Option<std::string::String> {
    Some(std::fs::read_to_string(path).ok()?.trim_matches(['\0', '\n', ' ']).into())
}

/// The value after `name:` in the text of a file such as `/proc/meminfo`.
fn field<'text>(text: &'text str, name: &str) -> Option<&'text str> {
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
}

/// Takes a lock whatever befell its last holder, since a panic ends the worker anyway.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

fn resource_usage(who: libc::c_int) -> libc::rusage {
    // SAFETY: zeros are a valid `rusage`, and the call only fills it in.
    unsafe {
        let mut usage = core::mem::zeroed();
        libc::getrusage(who, &mut usage);
        usage
    }
}
