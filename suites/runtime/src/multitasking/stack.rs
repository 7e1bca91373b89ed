//! The place of a job's stack within its page.

use core::hint::black_box;
use core::mem::MaybeUninit;

use crosscycle_protocol::Placement;

/// Calls `work` with the stack at one of seven places in its page, which `turn` picks.
///
/// Vector spills that straddle a line, or share their low address bits with a buffer, can cost a
/// sixth of the time. The kernel would draw one place for a whole process, and a fixed place would
/// suit one build and not the next.
#[inline(never)]
pub fn with_stack(turn: u32, work: &mut dyn FnMut()) {
    #[repr(align(4096))]
    struct PageStart(#[expect(dead_code, reason = "only its place matters")] u8);

    const STEP: usize = Placement::STEP;
    let places: [_; Placement::PLACES as usize] = [
        below::<STEP>,
        below::<{ 2 * STEP }>,
        below::<{ 3 * STEP }>,
        below::<{ 4 * STEP }>,
        below::<{ 5 * STEP }>,
        below::<{ 6 * STEP }>,
        below::<{ 7 * STEP }>,
    ];
    let anchor = PageStart(0);
    places[turn as usize % places.len()](work);
    black_box(&anchor);
}

#[inline(never)]
fn below<const BYTES: usize>(work: &mut dyn FnMut()) {
    let padding = MaybeUninit::<[u8; BYTES]>::uninit();
    work();
    black_box(&padding);
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn place_in_page(turn: u32) -> usize {
        let mut place = 0;
        with_stack(turn, &mut || place = core::ptr::from_ref(black_box(&black_box(0_u8))).addr());
        place % 4096
    }

    #[test]
    fn the_turn_alone_decides_the_place_of_the_stack() {
        let mut deeper = 0;
        below::<1000>(&mut || deeper = place_in_page(3));
        assert_eq!(deeper, place_in_page(3));
        let alignments: BTreeSet<_> = (0..7).map(|turn| place_in_page(turn) % 64 / 16).collect();
        assert_eq!(alignments.len(), 4);
    }
}
