//! Whether a change may come from which calls were timed, and not from what they cost.

use super::change::Verdict;
use super::compared_point::ComparedPoint;
use crate::metric::Kind;
use crate::row::Measurement;
use crate::statistics;

/// Why two means of a point's own loop don't compare: they are of different iterations, whose costs
/// differ by enough to account for the change.
pub fn other_iterations(
    points: [ComparedPoint; 2],
    [before, after]: [&Measurement; 2],
) -> Option<String> {
    let [base, new] = points.map(|it| it.point.calls_before.zip(it.point.calls));
    if base == new || after.metric.kind != Kind::Mean {
        return None;
    }
    // Whole passes have all the inputs.
    let end = |it: Option<(u64, u32)>| it.map_or(u64::MAX, |(from, calls)| from + u64::from(calls));
    let longer = points[usize::from(end(new) > end(base))];
    let [cheapest, dearest] = longer.stats.range_of_positions(longer.point, &after.metric.unit)?;
    // About as many iterations come before the timed ones, and a trend may run through those too.
    ((after.value - before.value).abs() < 2.0 * (dearest - cheapest)).then(|| {
        "iterations differ in cost, and others were timed now than then; give both sides --calls \
         with the number of the loop's inputs"
            .to_owned()
    })
}

/// Why `verdict` does not stand, if one side stopped before a slow call that the other may have seen.
pub fn other_calls([base, new]: [ComparedPoint; 2], verdict: Verdict) -> Option<String> {
    let (before, now) = base.point.calls.zip(new.point.calls)?;
    let longer = if before > now { base } else { new };
    // A slowdown that shows although the new side stopped sooner is real.
    let stands = before == now || (before > now && verdict == Verdict::Slower);
    (!stands && statistics::few_calls(before.min(now)).is_some() && longer.stats.calls_differ(longer.point)).then(|| {
        format!("calls differ in cost, and {before} were timed then and {now} now; give both --calls {}", before.max(now))
    })
}
