//! Measuring across cores, on Linux targets. `crosscycle.h` offers the same to hosted C and C++.
//!
//! Code that starts threads needs none of this to get its elapsed time and a row for each core. Use
//! [`count`] or [`report_ns`] inside [`Bench::run`](crate::Bench::run) to measure only a part of
//! it. Each sample is then one call, so give a section tens of microseconds of work.
//!
//! ```
//! use crosscycle_runtime::{Bench, Outcome, cores};
//!
//! fn fill(bench: &mut Bench) -> Outcome {
//!     let bytes = bench.buffer(cores::all().count() << 20, |_| 0_u8)?;
//!     bench.run(|| cores::share_out(bytes, |share| cores::count(|| share.fill(7))));
//!     bench.check(bytes.iter().all(|&byte| byte == 7), "a share was left out")
//! }
//! ```

use std::panic::resume_unwind;
use std::sync::Barrier;

use super::super::affinity;
use super::super::clock::Clock;
pub use crate::multitasking::sections_api::{count, report_ns, wait_until};

/// The numbers of the cores that the benchmark may use: those of `--cpu`, or all.
pub fn all() -> impl Iterator<Item = usize> + Clone {
    affinity::cores().iter().map(usize::from)
}

/// Keeps the calling thread on `core`, and says whether that worked. It must be one of [`all`].
#[must_use]
pub fn pin(core: usize) -> bool {
    u16::try_from(core).is_ok_and(|core| affinity::cores().contains(core) && affinity::pin(core))
}

/// Nanoseconds on a clock that all cores share, so that two cores' readings can be subtracted.
#[inline]
pub fn clock_ns() -> i64 {
    Clock::get().ns()
}

/// The name of the clock behind [`clock_ns`].
pub fn clock_name() -> &'static str {
    Clock::get().name
}

/// Cuts `items` into a share for each core, and runs `work` on each in a thread pinned there.
///
/// # Panics
///
/// If a core has gone offline.
pub fn share_out<T: Send>(items: &mut [T], work: impl Fn(&mut [T]) + Sync) {
    let share_length = items.len().div_ceil(all().count()).max(1);
    let work = &work;
    std::thread::scope(|scope| {
        for (core, share) in all().zip(items.chunks_mut(share_length)) {
            scope.spawn(move || {
                move_to(core);
                work(share);
            });
        }
    });
}

/// Runs `first` and `second` at once, pinned to the two cores of `pair`, and returns their results.
///
/// # Panics
///
/// If a core of `pair` is not one of [`all`].
pub fn on_pair<A: Send, B: Send>(
    pair: (usize, usize),
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    // A thread that spun before the other had moved could keep it from running at all.
    let both_pinned = Barrier::new(2);
    let settle_on = |core| {
        move_to(core);
        both_pinned.wait();
    };
    std::thread::scope(|scope| {
        let first = scope.spawn(|| {
            settle_on(pair.0);
            first()
        });
        let second = scope.spawn(|| {
            settle_on(pair.1);
            second()
        });
        first
            .join()
            .and_then(|first| Ok((first, second.join()?)))
            .unwrap_or_else(|panic| resume_unwind(panic))
    })
}

fn move_to(core: usize) {
    assert!(pin(core), "core {core} can't be used");
}
