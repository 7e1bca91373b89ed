//! What the layer of another harness calls, from the thread that its program was started on.
//!
//! ```ignore
//! if offer("sort/1000") {
//!     while let iterations @ 1.. = next_batch() {
//!         start_timer();
//!         (0..iterations).for_each(|_| routine());
//!         stop_timer();
//!     }
//! }
//! ```

use core::fmt::Display;

use crosscycle_protocol::{Throughput, clipped};

pub use super::catalog::offer;
use super::own_loop;
pub use super::timer::{start_timer, stop_timer};
use crate::benchmark::Per;

/// How many iterations to run next, or 0 once the loop is over. The timer must be stopped.
///
/// The process may sleep in here until the point's next round.
pub fn next_batch() -> u64 {
    own_loop::with(|it| it.next_batch()).unwrap_or(0)
}

/// Says that the last batch ran `iterations` more than were asked for.
pub fn ran_extra(iterations: u64) {
    own_loop::with(|it| it.ran_extra(iterations));
}

/// How many iterations the round that is under way takes in all.
pub fn round_iterations() -> u64 {
    own_loop::with(|it| it.round_iterations()).unwrap_or(0)
}

/// Says that so many `iterations` handled so many `units`. Several calls add up.
pub fn throughput(per: Per, units: u64, iterations: u64) {
    own_loop::with(|it| {
        it.add_throughput(Throughput { per: per.on_the_wire(), units, iterations })
    });
}

/// Makes the point `skipped` and ends its loop. The first reason stands.
pub fn skip(reason: impl Display) {
    let reason = clipped(reason);
    own_loop::with(|it| it.skip(reason));
}

/// Sets the note of a point that ends well.
pub fn note(text: impl Display) {
    let text = clipped(text);
    own_loop::with(|it| it.note = text);
}

/// Sets the user's own words on the point, which come before the note.
pub fn label(text: impl Display) {
    let text = clipped(text);
    own_loop::with(|it| it.label = text);
}
