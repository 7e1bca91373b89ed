//! The same for C++. The timer's two functions have C names already.

use std::borrow::Cow;
use std::string::String;

use super::{api, catalog};
use crate::benchmark::Per;

/// # Safety
///
/// `start` must point to `length` bytes, which outlive the result.
unsafe fn text<'a>(start: *const u8, length: usize) -> Cow<'a, str> {
    // SAFETY: the caller promises it.
    String::from_utf8_lossy(unsafe { core::slice::from_raw_parts(start, length) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn crosscycle_offer(name: *const u8, length: usize, iterations: u64) -> bool {
    // SAFETY: the layer passes a string and its length.
    let name = unsafe { text(name, length) };
    catalog::offer_with_length(&name, iterations.try_into().unwrap_or(u32::MAX))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn crosscycle_skip(reason: *const u8, length: usize) {
    // SAFETY: as above.
    api::skip(unsafe { text(reason, length) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn crosscycle_note(note: *const u8, length: usize) {
    // SAFETY: as above.
    api::note(unsafe { text(note, length) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn crosscycle_label(label: *const u8, length: usize) {
    // SAFETY: as above.
    api::label(unsafe { text(label, length) });
}

#[unsafe(no_mangle)]
extern "C" fn crosscycle_next_batch() -> u64 {
    api::next_batch()
}

#[unsafe(no_mangle)]
extern "C" fn crosscycle_ran_extra(iterations: u64) {
    api::ran_extra(iterations);
}

#[unsafe(no_mangle)]
extern "C" fn crosscycle_round_iterations() -> u64 {
    api::round_iterations()
}

#[unsafe(no_mangle)]
extern "C" fn crosscycle_throughput(is_in_bytes: bool, units: u64, iterations: u64) {
    api::throughput(if is_in_bytes { Per::Byte } else { Per::Op }, units, iterations);
}
