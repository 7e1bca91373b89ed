//! Makes what `qemu-user` passes on from the kernel the same in every run.

use std::cell::Cell;
use std::os::fd::RawFd;
use std::sync::atomic::{AtomicBool, Ordering};

use crosscycle_model::exchange::{SystemCall, SystemCalls};

use crate::{clock, guest_memory, randomness};

const CLONE_THREAD: u64 = 0x1_0000;

static HAS_THREADS: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The first two arguments of this thread's system call.
    static ARGUMENTS: Cell<[u64; 2]> = const { Cell::new([0; 2]) };
}

/// Whether this process has ever started a thread.
#[inline]
pub fn has_threads() -> bool {
    HAS_THREADS.load(Ordering::Relaxed)
}

pub fn before(calls: &SystemCalls, number: i64, arguments: [u64; 2]) {
    ARGUMENTS.set(arguments);
    match calls.kind(number) {
        Some(SystemCall::Clone) if arguments[0] & CLONE_THREAD != 0 => {
            HAS_THREADS.store(true, Ordering::Relaxed);
        }
        Some(SystemCall::Wait) if !has_threads() => clock::begin_wait(),
        _ => {}
    }
}

/// Says whether the call was a fork.
pub fn after(calls: &SystemCalls, number: i64, result: i64) -> bool {
    let arguments @ [first, second] = ARGUMENTS.get();
    // SAFETY: the kernel has just written these bytes, and their thread has not resumed yet.
    let fill = |buffer| randomness::fill(unsafe { guest_memory::bytes(buffer, result as usize) });
    match (calls.kind(number), result) {
        (Some(SystemCall::GetRandom), 1..) => fill(first),
        (Some(SystemCall::Read), 1..) if randomness::is_device(first as RawFd) => fill(second),
        (Some(SystemCall::Time(layout)), 0) if !has_threads() => clock::replace(layout, arguments),
        (Some(SystemCall::Wait), _) => clock::end_wait(),
        (Some(SystemCall::Clone), 0..) => return first & CLONE_THREAD == 0,
        (Some(SystemCall::Fork), 0..) => return true,
        _ => {}
    }
    false
}
