//! The execution units of a core, and which of them each micro-operation goes to.

use super::pipe::{IssuePolicy, Pipe};
use crate::parameters::{Core, MOST_PIPES, Timing};
use crate::simulation::calendar::{Calendar, STEPS};
use crate::simulation::snapshot::Snapshot;

/// The part of an instruction that goes through one issue queue.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct MicroOperation {
    /// The first pipe of its unit.
    unit: u8,
    /// How many pipes that unit has, and which of them it needs, unless any will do.
    pipes: u8,
    fixed: Option<u8>,
    /// For how long each pass takes a pipe.
    pub steps: u32,
}

impl MicroOperation {
    pub fn shares_unit_with(self, other: Self) -> bool {
        self.unit == other.unit
    }

    #[inline(always)]
    pub fn cycles(self, passes: u64) -> u64 {
        (u64::from(self.steps) * passes).div_ceil(STEPS)
    }
}

/// What a class of instruction asks of the units.
pub struct Demand {
    pub queued: Vec<MicroOperation>,
    /// The number of each unit without a queue, and the steps that a pass takes it for.
    pub unqueued: Box<[(usize, u64)]>,
    /// Whether one of those takes its instructions in order.
    pub is_ordered: bool,
}

pub struct Units {
    pipes: [Pipe; MOST_PIPES],
    /// How many of those the core has.
    pipe_count: usize,
    /// For each unit's first pipe, the one among its pipes whose turn is next.
    turns: [u8; MOST_PIPES],
    names: Vec<String>,
    calendars: Vec<Calendar>,
    /// The latest issue to a unit that has no queue and takes its instructions in order.
    ordered_issue: u64,
    release: u64,
}

fn steps(cycles: f64) -> u64 {
    (cycles * STEPS as f64).round() as u64
}

impl Units {
    pub fn new(core: &Core) -> Self {
        let mut pipes = core.queues.iter().flat_map(|(name, queues)| {
            let policy = IssuePolicy {
                is_in_order: core.in_order_units.contains(name),
                is_split: core.split_units.contains(name),
            };
            queues.iter().map(move |&entries| Pipe::new(entries, policy))
        });
        let mut names = core.unit_names();
        names.retain(|name| core.queued_unit(name).is_none());
        Self {
            pipes: std::array::from_fn(|_| pipes.next().unwrap_or_default()),
            pipe_count: core.queues.values().map(Vec::len).sum(),
            turns: [0; MOST_PIPES],
            calendars: vec![Calendar::default(); names.len()],
            names,
            ordered_issue: 0,
            release: core.queue_release.into(),
        }
    }

    pub fn snapshot(&mut self, now: u64, snapshot: &mut Snapshot) {
        for (pipe, turn) in self.pipes.iter_mut().zip(&mut self.turns).take(self.pipe_count) {
            pipe.snapshot(now - self.release, snapshot);
            snapshot.number(turn);
        }
        self.calendars.iter_mut().for_each(|calendar| calendar.snapshot(now, snapshot));
        snapshot.deadline(&mut self.ordered_issue, now);
    }

    pub fn demand(&self, core: &Core, timing: &Timing) -> Demand {
        let mut queued = Vec::new();
        let mut first = 0;
        for (unit, queues) in &core.queues {
            let count = queues.len() as u8;
            let named = timing.units.iter().filter_map(|(name, &time)| {
                let (_, pipe) = core.queued_unit(name).filter(|(found, _)| found == unit)?;
                Some((pipe, if pipe.is_some() { time } else { time * f64::from(count) }))
            });
            // The time on one named pipe is a part of that on its unit, and says more.
            if let Some((fixed, time)) = named.max_by_key(|&(pipe, _)| pipe) {
                queued.push(MicroOperation {
                    unit: first,
                    pipes: count,
                    fixed,
                    steps: steps(time) as u32,
                });
            }
            first += count;
        }
        let used =
            || self.names.iter().enumerate().filter(|(_, it)| timing.units.contains_key(*it));
        Demand {
            queued,
            unqueued: used().map(|(unit, name)| (unit, steps(timing.units[name]))).collect(),
            is_ordered: used().any(|(_, name)| core.in_order_units.contains(name)),
        }
    }

    pub fn restart_turns(&mut self) {
        self.turns = [0; MOST_PIPES];
    }

    /// Picks a pipe, and if its queue is full `now`, gives the cycle in which it has room. Pipes
    /// take turns, since dispatch can't know which will be free first. A micro-operation that needs
    /// one of them counts as its turn.
    #[inline(always)]
    pub fn dispatch(&mut self, operation: MicroOperation, now: u64) -> (usize, Option<u64>) {
        let MicroOperation { unit, pipes, fixed, .. } = operation;
        let turn = &mut self.turns[usize::from(unit) % MOST_PIPES];
        let chosen = fixed.unwrap_or(*turn);
        *turn = if chosen + 1 == pipes { 0 } else { chosen + 1 };
        let pipe = usize::from(unit + chosen) % MOST_PIPES;
        (pipe, self.pipes[pipe].admit(now - self.release).map(|cycle| cycle + self.release))
    }

    #[inline(always)]
    pub fn issue(&mut self, pipe: usize, ready: u64, cycles: u64) -> u64 {
        self.pipes[pipe % MOST_PIPES].issue(ready, cycles)
    }

    /// Takes the units that have no queue, and gives the cycle in which the last was free.
    #[inline(always)]
    pub fn reserve(&mut self, demand: &Demand, ready: u64, passes: u64) -> u64 {
        let mut cycle = if demand.is_ordered { ready.max(self.ordered_issue) } else { ready };
        for &(unit, steps) in &demand.unqueued {
            cycle = self.calendars[unit].reserve(cycle, steps * passes);
        }
        if demand.is_ordered {
            self.ordered_issue = cycle;
        }
        cycle
    }
}
