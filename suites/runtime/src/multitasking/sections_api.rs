//! The functions of `cores` that are the same under Linux and behind a porting layer.

use crate::platform::threads::sections;

/// Counts `section` on the core of the calling thread, which should be pinned. The counts of a
/// core's sections make a row of their own, with the events of `--event`.
pub fn count<R>(section: impl FnOnce() -> R) -> R {
    sections::begin();
    let result = core::hint::black_box(section());
    sections::end();
    result
}

/// Makes `ns` the result of this call, in place of its elapsed time. Several reports add up.
pub fn report_ns(ns: i64) {
    sections::report_ns(ns);
}

/// Spins until `condition` holds, for a thread that waits for another core.
#[inline(always)]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    while !condition() {
        crate::arch::spin_hint();
    }
}
