//! An execution pipe, with the issue queue in front of it.

use crate::simulation::snapshot::Snapshot;

/// How many cycles ahead the bit masks reach.
const NEAR: u64 = u64::BITS as u64;

/// How a pipe takes micro-operations from its queue.
#[derive(Clone, Copy, Default)]
pub struct IssuePolicy {
    pub is_in_order: bool,
    /// Each cycle of an instruction is a micro-operation with an entry of its own.
    pub is_split: bool,
}

/// Micro-operations are dispatched in program order, and each issues in the first free cycle in
/// which its operands are ready. Until then it holds an entry of the queue.
#[derive(Clone, Default)]
pub struct Pipe {
    entries: u32,
    /// The least value of `issues` that fills the queue.
    least_full: u64,
    /// All ones if it issues in program order.
    order_mask: u64,
    is_split: bool,
    /// No micro-operation issues before this cycle.
    floor: u64,
    /// The cycle that the lowest bit of each mask stands for.
    base: u64,
    busy: u64,
    /// The busy cycles in which a micro-operation leaves the queue.
    issues: u64,
    /// Busy cycles beyond the masks, in order, each with whether it is one of issue.
    distant: Vec<(u64, bool)>,
}

impl Pipe {
    pub fn new(entries: u32, IssuePolicy { is_in_order, is_split }: IssuePolicy) -> Self {
        let order_mask = if is_in_order { u64::MAX } else { 0 };
        Self {
            entries,
            least_full: u64::MAX >> (u64::BITS - entries),
            order_mask,
            is_split,
            ..Self::default()
        }
    }

    /// `now` must be no later than that of the next [`admit`](Self::admit).
    pub fn snapshot(&mut self, now: u64, snapshot: &mut Snapshot) {
        self.admit(now);
        snapshot.number(&mut self.busy);
        snapshot.number(&mut self.issues);
        snapshot.deadline(&mut self.floor, now);
        let mut count = self.distant.len();
        snapshot.number(&mut count);
        self.distant.resize(count, (0, false));
        for (cycle, is_issue) in &mut self.distant {
            snapshot.time(cycle, now);
            snapshot.number(is_issue);
        }
    }

    /// If the queue is full `now`, the cycle in which it has room. `now` must never decrease.
    #[inline(always)]
    pub fn admit(&mut self, now: u64) -> Option<u64> {
        let passed = now - self.base;
        let kept = if passed < NEAR { u64::MAX } else { 0 };
        self.busy = self.busy.wrapping_shr(passed as u32) & kept;
        self.issues = self.issues.wrapping_shr(passed as u32) & kept;
        self.base = now;
        if !self.distant.is_empty() {
            return self.admit_beside_distant();
        }
        // Counting bits is slow, and few cycles can't hold many issues.
        let is_full = self.issues >= self.least_full && self.issues.count_ones() >= self.entries;
        is_full.then(|| now + self.issue_after(self.issues.count_ones() - self.entries) + 1)
    }

    /// The cycles from `base` to the issue that follows the first `skipped`.
    #[inline(always)]
    fn issue_after(&self, skipped: u32) -> u64 {
        (0..skipped).fold(self.issues, |left, _| left & (left - 1)).trailing_zeros().into()
    }

    #[cold]
    #[inline(never)]
    fn admit_beside_distant(&mut self) -> Option<u64> {
        let near = self.distant.partition_point(|&(cycle, _)| cycle < self.base + NEAR);
        for (cycle, is_issue) in self.distant.drain(..near) {
            let bit = cycle.checked_sub(self.base).map_or(0, |ahead| 1 << ahead);
            self.busy |= bit;
            self.issues |= if is_issue { bit } else { 0 };
        }
        let mut distant = self.distant.iter().filter(|(_, is_issue)| *is_issue);
        let near = self.issues.count_ones();
        let excess = (near + distant.clone().count() as u32).checked_sub(self.entries)?;
        Some(
            1 + match excess.checked_sub(near) {
                None => self.base + self.issue_after(excess),
                Some(skipped) => distant.nth(skipped as usize)?.0,
            },
        )
    }

    /// Takes the first `cycles` free cycles from `ready` on, and returns the first. It follows an
    /// [`admit`](Self::admit), and `ready` is no earlier than what that returned.
    #[inline(always)]
    pub fn issue(&mut self, ready: u64, cycles: u64) -> u64 {
        let ready = ready.max(self.floor);
        let ahead = ready - self.base;
        if cycles == 1 && ahead < NEAR && !self.busy >> ahead != 0 {
            let delay = u64::from((!self.busy >> ahead).trailing_zeros());
            let bit = 1 << (ahead + delay);
            (self.busy, self.issues) = (self.busy | bit, self.issues | bit);
            self.floor = (ready + delay) & self.order_mask;
            return ready + delay;
        }
        self.issue_long(ready, cycles)
    }

    /// The same for several cycles, or beyond the masks.
    #[inline(never)]
    fn issue_long(&mut self, ready: u64, cycles: u64) -> u64 {
        let ahead = ready - self.base;
        let free = if ahead < NEAR { !self.busy & (u64::MAX << ahead) } else { 0 };
        let mut left = free;
        let mut more = cycles;
        while more > 1 && left != 0 {
            (left, more) = (left & (left - 1), more - 1);
        }
        let cycle = if left == 0 {
            self.issue_distant(ready, cycles)
        } else {
            let taken = free ^ (left & (left - 1));
            self.busy |= taken;
            self.issues |= if self.is_split { taken } else { free & free.wrapping_neg() };
            self.base + u64::from(free.trailing_zeros())
        };
        self.floor = cycle & self.order_mask;
        cycle
    }

    #[inline(never)]
    fn issue_distant(&mut self, ready: u64, cycles: u64) -> u64 {
        let first = self.take(ready, true);
        (1..cycles).fold(first, |last, _| self.take(last + 1, self.is_split));
        first
    }

    /// Takes the first free cycle from `cycle` on.
    fn take(&mut self, mut cycle: u64, is_issue: bool) -> u64 {
        while cycle < self.base + NEAR {
            let bit = 1 << (cycle - self.base);
            if self.busy & bit == 0 {
                self.busy |= bit;
                self.issues |= if is_issue { bit } else { 0 };
                return cycle;
            }
            cycle += 1;
        }
        let mut place = self.distant.partition_point(|&(taken, _)| taken < cycle);
        while self.distant.get(place).is_some_and(|&(taken, _)| taken == cycle) {
            (place, cycle) = (place + 1, cycle + 1);
        }
        self.distant.insert(place, (cycle, is_issue));
        cycle
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_queue_admits_once_its_earliest_entry_has_issued() {
        for distance in [10, 62, 63, 64, 5000] {
            let mut pipe = Pipe::new(3, IssuePolicy::default());
            let issued =
                [(distance + 1, 2), (distance + 1, 1), (distance, 1)].map(|(ready, cycles)| {
                    assert_eq!(pipe.admit(0), None);
                    pipe.issue(ready, cycles)
                });
            assert_eq!(issued, [distance + 1, distance + 3, distance]);
            assert_eq!(pipe.admit(1), Some(distance + 1));
            assert_eq!(pipe.issue(distance + 1, 1), distance + 4);
            assert_eq!(pipe.admit(distance + 1), Some(distance + 2));
        }
    }

    #[test]
    fn a_split_instruction_leaves_the_queue_part_by_part() {
        for distance in [10, 62, 5000] {
            let mut pipe = Pipe::new(3, IssuePolicy { is_in_order: false, is_split: true });
            for _ in 0..2 {
                assert_eq!(pipe.admit(0), None);
                pipe.issue(distance, 2);
            }
            assert_eq!(pipe.admit(1), Some(distance + 2));
        }
    }

    #[test]
    fn a_pipe_that_is_in_order_leaves_its_gaps() {
        for (is_in_order, second) in [(false, 0), (true, 10)] {
            let mut pipe = Pipe::new(8, IssuePolicy { is_in_order, is_split: false });
            assert_eq!([9, 0].map(|ready| pipe.issue(ready, 1)), [9, second]);
        }
    }
}
