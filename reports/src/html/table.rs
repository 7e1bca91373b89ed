//! A suite's table: a line for each point, and a column for each track and metric.

use std::collections::HashMap;
use std::fmt::Write;

use serde::Serialize;

use super::about::About;
use super::download::Download;
use super::{anchor, chart, profile};
use crate::export::{notes, side_by_side};
use crate::history::{Part, PointResult};
use crate::meaning::ParamKind;
use crate::metric::Metric;
use crate::row::{Basis, Measurement};
use crate::run::{Per, Point, PointName, Status};
use crate::{archive, order, text};

#[derive(Serialize)]
pub struct Table<'a> {
    groups: Vec<Group<'a>>,
    lines: Vec<Line>,
    notes: Vec<String>,
}

/// The columns of one track.
#[derive(Serialize)]
struct Group<'a> {
    track: usize,
    label: &'a str,
    style: String,
    /// One `None` where the track measured nothing.
    metrics: Vec<Option<(&'a Metric, Basis)>>,
}

#[derive(Serialize)]
struct Line {
    anchor: String,
    about: About,
    /// For each track, its number and where its rows begin and end in the download.
    records: String,
    label: String,
    per: Per,
    /// It is the first of its benchmark and variant.
    opens: bool,
    /// A cell for each metric of each group.
    groups: Vec<Vec<Cell>>,
}

#[derive(Default, Serialize)]
struct Cell {
    value: Option<f64>,
    text: String,
    spread: String,
    ratio: String,
    /// How the point stands, unless it is `ok`.
    status: Option<Status>,
    tip: String,
    /// The anchor of the profile that the figure opens to.
    profile: Option<String>,
}

/// A figure in a cell of its own.
#[derive(Serialize)]
pub struct Number {
    exact: String,
    text: String,
}

impl Number {
    pub fn new(value: f64, text: fn(f64) -> String) -> Self {
        Self { exact: exact(value), text: text(value) }
    }
}

impl Table<'_> {
    pub fn has(&self, anchor: &str) -> bool {
        self.lines.iter().any(|line| line.anchor == anchor)
    }
}

pub fn table<'a>(parts: &'a [Part], reference: usize, download: &mut Download) -> Table<'a> {
    let results =
        parts.iter().flat_map(|part| part.results.iter().map(|it| (part.track.index, it)));
    let records: HashMap<_, _> =
        results.map(|(track, it)| ((track, it.name()), download.add(&it.rows))).collect();
    let rows = parts.iter().flat_map(|part| &part.results).flat_map(|result| &result.rows);
    let notes = notes::notes(&rows.collect::<Vec<_>>(), |_| false);
    let parts = side_by_side::without_idle(parts.iter().collect(), |part| {
        part.results.iter().all(|result| result.point.status == Status::Skipped)
    });
    let groups: Vec<Group> = parts.iter().map(|part| group(part)).collect();
    let all = parts.iter().flat_map(|it| it.results.iter().map(|&result| (it.track.index, result)));
    let mut previous = None;
    let lines = order::by_point(all, |(_, result)| result.name()).into_iter().map(|(name, at)| {
        let point = at[0].1.point;
        let about = at.iter().map(|&(track, result)| About::point(track, result.point)).collect();
        let records = at.iter().map(|&(track, _)| {
            let bytes = &records[&(track, name)];
            format!("{track} {} {}", bytes.start, bytes.end)
        });
        let records = records.collect::<Vec<_>>().join(",");
        let at: HashMap<usize, &PointResult> = at.into_iter().collect();
        let cells = |group: &Group| {
            let against = at.get(&reference).copied().filter(|_| group.track != reference);
            let cells = group.metrics.iter().enumerate().map(|(index, &metric)| {
                let result = at.get(&group.track);
                result.map_or_else(Cell::default, |it| Cell {
                    profile: profile::link(group.label, it, metric),
                    ..cell(it, metric, index == 0, against)
                })
            });
            cells.collect()
        };
        let variant = Some((&name.benchmark, &name.variant));
        Line {
            anchor: anchor::point(name),
            about,
            records,
            label: label(point),
            per: point.per,
            opens: std::mem::replace(&mut previous, variant) != variant,
            groups: groups.iter().map(cells).collect(),
        }
    });
    let lines = lines.collect();
    Table { groups, lines, notes }
}

fn group<'a>(part: &'a Part) -> Group<'a> {
    Group {
        track: part.track.index,
        label: &part.track.label,
        style: chart::colour(part.track.index),
        metrics: side_by_side::metrics(part.results.iter().flat_map(|result| &result.rows)),
    }
}

fn cell(
    result: &PointResult,
    metric: Option<(&Metric, Basis)>,
    is_first: bool,
    reference: Option<&PointResult>,
) -> Cell {
    let Some(measured) = metric.and_then(|metric| result.find(metric)) else {
        let Some(row) = result.rows.first().filter(|_| is_first && result.main().is_none()) else {
            return Cell::default();
        };
        let (text, tip) = (row.status.to_string(), row.note.clone());
        return Cell { text, tip, status: Some(row.status), ..Cell::default() };
    };
    // Only like is divided by like, so instructions never are by cycles.
    let against =
        reference.and_then(|it| it.measurements().find(|it| it.metric == measured.metric));
    let against = against.filter(|against| against.value > 0.0 && measured.value > 0.0);
    let row = result.rows.iter().find(|row| row.measurement.as_ref() == Some(measured));
    Cell {
        value: Some(measured.value),
        text: text::figure(measured),
        spread: if result.main() == Some(measured) {
            text::spread(measured)
        } else {
            String::new()
        },
        ratio: against.map_or(String::new(), |it| text::ratio(measured.value / it.value)),
        status: row.map(|row| row.status).filter(|&status| status != Status::Ok),
        tip: tip(result, measured),
        profile: None,
    }
}

/// A point under its suite's heading, with a buffer's size in KiB or MiB.
pub fn label(point: &Point) -> String {
    let name = &point.name;
    let size = order::numeric_param(name).filter(|_| point.param_kind() == ParamKind::Bytes);
    let param = size.map_or_else(|| name.param.clone(), text::bytes);
    text::point_in_suite(&PointName { param, ..name.clone() })
}

/// All that is known of one figure, in lines.
pub fn tip(result: &PointResult, measured: &Measurement) -> String {
    let Measurement { metric, basis, samples, dropped, .. } = measured;
    let [value, low, high, min, max] =
        [measured.value, measured.rerun_low, measured.rerun_high, measured.min, measured.max]
            .map(exact);
    let point = result.point;
    let mut tip = format!("{value} {metric} per {} ({basis})", point.per);
    let mut add = |line: std::fmt::Arguments| write!(tip, "\n{line}").expect("a string grows");
    if low != high {
        add(format_args!("rerun {low} to {high}"));
    }
    if let Some(range) = text::silicon(measured) {
        add(format_args!("the real chip {range}, 8 times in 10"));
    }
    if min != max {
        add(format_args!("{samples} samples from {min} to {max}, {dropped} dropped"));
    }
    if *basis == Basis::Modelled && *metric == Metric::CYCLES {
        for (cause, share) in result.breakdown().into_iter().filter(|it| it.1 >= 0.005) {
            add(format_args!("{cause} {:.0}%", 100.0 * share));
        }
    }
    let row = result.rows.iter().find(|row| row.measurement.as_ref() == Some(measured));
    if let Some(row) = row.filter(|row| !row.note.is_empty()) {
        add(format_args!("{}", row.note));
    }
    // The note has the label.
    for (name, fact) in point.facts.iter().filter(|(name, _)| *name != "label") {
        add(format_args!("{name} {fact}"));
    }
    match point.check.as_str() {
        "" => add(format_args!("answer unchecked")),
        digest => add(format_args!("answer {digest}")),
    }
    tip
}

/// Seven significant digits, or the whole part if that is longer.
pub fn exact(value: f64) -> String {
    archive::rounded(value).to_string()
}
