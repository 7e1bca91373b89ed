//! Where a sample has the counts of one unit, and how they become that unit.

use super::calibration::CoreReference;
use crate::metric::Unit;
use crate::row::Basis;
use crate::run::{Counts, Disturbance, Flag, Sample, Session};

/// One unit's counts in one sample, converted to that unit.
pub struct UnitCounts<'a> {
    pub sample: &'a Sample,
    pub basis: Basis,
    /// The mean cost of a call, the harness included.
    pub call: f64,
    /// The harness's own cost for each call.
    pub harness: f64,
    /// What turns a raw count into such a cost.
    scale: f64,
    listed: &'a [u32],
}

impl<'a> UnitCounts<'a> {
    /// None if `sample` has nothing that says how much of `unit` the code takes on the chip.
    pub fn new(
        session: &Session,
        core: Option<CoreReference>,
        sample: &'a Sample,
        unit: &Unit,
    ) -> Option<Self> {
        let read = |basis, [counts, baseline]: [&Counts; 2], counter: &str, scale: f64| {
            let each = |count: i64| count as f64 / f64::from(sample.iterations) * scale;
            let listed_counter = if counts.contains_key("cycles") { "cycles" } else { "ticks" };
            let listed: &[u32] = match unit {
                Unit::Instructions => &sample.call_instructions,
                _ if counter == listed_counter => &sample.calls,
                _ => &[],
            };
            let (call, harness) = (*counts.get(counter)?, *baseline.get(counter).unwrap_or(&0));
            Some(Self { sample, basis, call: each(call), harness: each(harness), scale, listed })
        };
        let (raw, name) = ([&sample.counts, &sample.baseline], unit.as_str());
        match (session.emulated, unit) {
            (true, Unit::Instructions) => read(Basis::Emulated, raw, name, 1.0),
            // Whatever else an emulator counted says nothing about a chip.
            (true, _) => {
                let model = sample.modelled.as_ref()?;
                read(Basis::Modelled, [&model.counts, &model.baseline], name, 1.0)
            }
            (false, _) if sample.counts.contains_key(name) => read(Basis::Counted, raw, name, 1.0),
            (false, Unit::Cycles) => {
                let cycles_per_tick = core?.cycles_per_tick(sample.calibration.as_ref()?);
                read(Basis::Derived, raw, "ticks", cycles_per_tick)
            }
            (false, Unit::Nanoseconds) => {
                read(Basis::Counted, raw, "ticks", 1e9 / session.ticks_per_second? as f64)
            }
            (false, _) => None,
        }
    }

    /// What one more count of the counter would add to each call.
    pub fn one_count(&self) -> f64 {
        self.scale / f64::from(self.sample.iterations)
    }

    /// `cost`, which is that of a call, for each unit of the point's `per`.
    pub fn per_unit(&self, cost: f64) -> f64 {
        cost / f64::from(self.sample.units)
    }

    /// The cost of each call that was timed alone, for each unit and less the harness's own.
    pub fn single_calls(&self) -> Vec<f64> {
        if self.sample.iterations == 1 {
            return vec![self.per_unit(self.call - self.harness)];
        }
        // The list has 32 bits for a call. Those that need more share the rest of the total.
        let cost = |count: &u32| (*count < u32::MAX).then(|| f64::from(*count) * self.scale);
        let fitting = || self.listed.iter().filter_map(cost);
        let rest = self.call * f64::from(self.sample.iterations) - fitting().sum::<f64>();
        let share = rest / (self.listed.len() - fitting().count()) as f64;
        let costs = self.listed.iter().map(|count| cost(count).unwrap_or(share));
        costs.map(|cost| self.per_unit(cost - self.harness)).collect()
    }
}

/// Whether `counts` can be used.
pub fn is_whole(counts: &UnitCounts) -> bool {
    lost_counts(counts.sample).is_none()
        && counts.per_unit(counts.call - counts.harness).is_finite()
}

/// Why a sample's counts are not whole, with the advice. Such counts are never scaled or used.
pub fn lost_counts(sample: &Sample) -> Option<(Disturbance, &'static str)> {
    sample.flags.iter().find_map(|flag| match flag {
        Flag::Overflowed => Some((
            Disturbance::Overflowed,
            "one call is too long for the counter; measure a shorter one",
        )),
        Flag::Multiplexed => Some((
            Disturbance::Multiplexed,
            "another program held the counters; stop it, or ask for fewer events",
        )),
        Flag::Migrated | Flag::Preempted | Flag::Interrupted => None,
    })
}
