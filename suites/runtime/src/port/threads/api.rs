//! Measuring across cores, with the threads and the shared clock of a porting layer. Each function
//! does what its namesake does under Linux. A point that needs what the layer lacks is `skipped`.

use core::ffi::c_void;
use core::sync::atomic::{AtomicBool, AtomicU8, Ordering};

use super::super::layer::port;
use super::{affinity, clock, sections};
pub use crate::multitasking::sections_api::{count, report_ns, wait_until};

static LACKED_CLOCK: AtomicBool = AtomicBool::new(false);
static LACKED_PINNING: AtomicBool = AtomicBool::new(false);

/// The numbers of the cores that the benchmark may use: those of `--cpu`, or all.
pub fn all() -> impl Iterator<Item = usize> + Clone {
    affinity::cores().map(usize::from)
}

/// Keeps the calling thread on `core`, and says whether that worked. It must be one of [`all`].
#[must_use]
pub fn pin(core: usize) -> bool {
    if affinity::missing_function().is_some() {
        LACKED_PINNING.store(true, Ordering::Relaxed);
        return false;
    }
    all().any(|it| it == core) && affinity::pin(core as u16)
}

/// Nanoseconds on a clock that all cores share, so that two cores' readings can be subtracted.
#[inline]
pub fn clock_ns() -> i64 {
    clock::ns().unwrap_or_else(|| {
        LACKED_CLOCK.store(true, Ordering::Relaxed);
        0
    })
}

/// The name of the clock behind [`clock_ns`].
pub fn clock_name() -> &'static str {
    clock::get().map_or("no clock", |clock| clock.name)
}

/// Cuts `items` into a share for each core, and runs `work` on each in a thread pinned there. Where
/// the layer has no threads, there is one share, and the caller works on it.
pub fn share_out<T: Send>(items: &mut [T], work: impl Fn(&mut [T]) + Sync) {
    /// Starts the first share's thread, and the others' while it runs.
    fn start<'a, T: Send + 'a>(
        shares: &mut dyn Iterator<Item = (usize, &'a mut [T])>,
        work: &(impl Fn(&mut [T]) + Sync),
    ) {
        if let Some((core, share)) = shares.next() {
            beside(core, || work(share), || start(shares, work));
        }
    }
    if affinity::missing_function().is_some() {
        return work(items);
    }
    let share_length = items.len().div_ceil(all().count()).max(1);
    start(&mut all().zip(items.chunks_mut(share_length)), &work);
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
    // The caller is the first thread: it could not start the second from under one that spins.
    let is_pinned = AtomicU8::new(0);
    let meet = || {
        is_pinned.fetch_add(1, Ordering::AcqRel);
        wait_until(|| is_pinned.load(Ordering::Acquire) == 2);
    };
    // A new thread may begin on its parent's core, and must get to run there in order to leave.
    move_to(pair.1);
    let on_peer = || {
        meet();
        second()
    };
    let (second, first) = beside(pair.1, on_peer, || {
        move_to(pair.0);
        meet();
        first()
    });
    (first, second)
}

/// Runs `work` in a thread on `core`, and `meanwhile` in this one.
fn beside<F: FnOnce() -> A + Send, A: Send, B>(
    core: usize,
    work: F,
    meanwhile: impl FnOnce() -> B,
) -> (A, B) {
    extern "C" fn enter<F: FnOnce() -> A, A>(task: *mut c_void) -> *mut c_void {
        // SAFETY: it is the task below, which nothing else touches until this thread is joined.
        let (core, work, result) = unsafe { &mut *task.cast::<(usize, Option<F>, Option<A>)>() };
        move_to(*core);
        *result = work.take().map(|work| work());
        core::ptr::null_mut()
    }
    sections::note_usage();
    let Some((start, join)) = port().start_thread.zip(port().join_thread) else {
        panic!("{}", affinity::why_one_core())
    };
    let mut task = (core, Some(work), None::<A>);
    // SAFETY: the task outlives the thread, since a panic does not unwind.
    let thread = unsafe { start(enter::<F, A>, (&raw mut task).cast()) };
    assert!(!thread.is_null(), "the layer's `start_thread` failed");
    let own = meanwhile();
    // SAFETY: the layer has just given us this thread.
    unsafe { join(thread) };
    (task.2.expect("the layer's `join_thread` returned before the thread had ended"), own)
}

fn move_to(core: usize) {
    assert!(pin(core), "core {core} can't be used");
}

/// What the layer has been found to lack since the last time that this was asked.
pub(super) fn take_missing_function() -> Option<&'static str> {
    let pinning =
        affinity::missing_function().filter(|_| LACKED_PINNING.swap(false, Ordering::Relaxed));
    pinning.or(LACKED_CLOCK.swap(false, Ordering::Relaxed).then_some(clock::why_missing()))
}
