//! A table for each suite: a line for each point, and a column for each target, metric and basis.

use std::collections::HashMap;

use unicode_width::UnicodeWidthStr;

use super::document::{Align, Block, Column, Document};
use super::notes::notes;
use crate::compare::ChangesSince;
use crate::metric::Metric;
use crate::row::{self, Basis, Row};
use crate::run::{PointName, Status};
use crate::{order, text};

const SILICON_RANGE: &str = "(low to high): where the real chip is expected to land, 8 times in 10";

/// A wider label stays among the notes.
const LABEL_WIDTH: usize = 32;

/// The tables of `rows`, split where they would pass `width`, each followed by its notes.
pub(super) fn document(rows: &[Row], since: &ChangesSince, width: usize) -> Document {
    let sessions = order::distinct(rows.iter().map(session));
    let mut blocks = Vec::new();
    for (suite, rows) in order::group(rows, |row| &row.name.suite) {
        // Sizes have a table of their own, so that more builds fit side by side.
        let (sizes, costs): (Vec<&Row>, Vec<&Row>) = rows.iter().partition(|row| row.is_size());
        let labels = labels(&costs);
        for part in [costs, sizes].iter().filter(|part| !part.is_empty()) {
            blocks.extend(tables(suite, (part, &labels), &sessions, since, width));
        }
        blocks.push(Block::List(notes(&rows, |row| labels.contains_key(&row.name))));
    }
    blocks.push(Block::List(legend(rows).into_iter().chain(since.legend()).collect()));
    Document(blocks)
}

/// The labels that suit a column: those that are short, and the same on all targets.
fn labels<'a>(rows: &[&'a Row]) -> HashMap<&'a PointName, &'a str> {
    let labelled = rows.iter().copied().filter(|row| !row.label.is_empty());
    let labels = order::group(labelled, |&row| &row.name).into_iter().filter_map(|(name, rows)| {
        let label = rows[0].label.as_str();
        let is_shared = rows.iter().all(|row| row.label == label);
        (is_shared && label.width() <= LABEL_WIDTH).then_some((name, label))
    });
    labels.collect()
}

fn tables(
    suite: &str,
    (rows, labels): (&[&Row], &HashMap<&PointName, &str>),
    sessions: &[[&str; 3]],
    since: &ChangesSince,
    width: usize,
) -> Vec<Block> {
    let mut blocks = Vec::new();
    let shown =
        without_idle(order::group(rows.iter().copied(), |&row| session(row)), |(_, rows)| {
            rows.iter().all(|row| row.status == Status::Skipped)
        });
    let points = order::by_point(shown.iter().flat_map(|(_, rows)| rows), |row| &row.name);
    let names: Vec<&PointName> = points.iter().map(|&(name, _)| name).collect();
    let label = |name: &&PointName| labels.get(name).copied().unwrap_or_default().to_owned();
    let mut margin = vec![
        Column::new(&[suite], Align::Left, names.iter().map(|name| text::point_in_suite(name))),
        Column::new(&["per"], Align::Left, points.iter().map(|(_, at)| at[0].per.to_string())),
    ];
    let labels = Column::new(&["label"], Align::Left, names.iter().map(label));
    margin.splice(1..1, Some(labels).filter(|column| !column.is_blank()));
    let mut table = margin.clone();
    for (session, rows) in &shown {
        let title = title(*session, sessions);
        let mut columns = session_columns(&title, rows, &names);
        columns.splice(1..1, change_column(&title, rows, &names, since));
        let total: usize = table.iter().chain(&columns).map(Column::width).sum();
        if total > width && table.len() > margin.len() {
            let full = std::mem::replace(&mut table, margin.clone());
            blocks.push(without_blank_lines(full, margin.len()));
        }
        table.extend(columns);
    }
    blocks.push(without_blank_lines(table, margin.len()));
    blocks
}

/// Leaves out the points that only the targets of the suite's other tables have.
fn without_blank_lines(mut table: Vec<Column>, margin: usize) -> Block {
    let has_text = |line: usize| table[margin..].iter().any(|it| !it.cells[line].trim().is_empty());
    let is_kept: Vec<bool> = (0..table[0].cells.len()).map(has_text).collect();
    for column in &mut table {
        let mut is_kept = is_kept.iter();
        column.cells.retain(|_| is_kept.next() == Some(&true));
    }
    Block::Table(table)
}

fn change_column(
    title: &str,
    rows: &[&Row],
    names: &[&PointName],
    since: &ChangesSince,
) -> Option<Column> {
    let costs = rows.iter().filter(|row| !row.is_size());
    let changes: HashMap<_, _> =
        costs.filter_map(|row| Some((&row.name, since.cell(row)?))).collect();
    let cells = names.iter().map(|name| changes.get(name).cloned().unwrap_or_default());
    let heading = [title, "change", &format!("since {}", since.name)];
    (!changes.is_empty()).then(|| Column::new(&heading, Align::Right, cells))
}

/// Leaves out the targets that skipped a whole suite, which its notes name, unless all did.
pub fn without_idle<Target>(
    mut targets: Vec<Target>,
    is_idle: impl Fn(&Target) -> bool,
) -> Vec<Target> {
    if !targets.iter().all(&is_idle) {
        targets.retain(|target| !is_idle(target));
    }
    targets
}

/// What a basis means, in a few words.
pub fn meaning(basis: Basis) -> &'static str {
    match basis {
        Basis::Counted => "read from a hardware counter or clock",
        Basis::Derived => "timer ticks, converted by a clock rate measured beside each sample",
        Basis::Emulated => "counted exactly by an emulator, with no timing",
        Basis::Modelled => "predicted by the timing model, not measured",
        Basis::Linked => "what the function reaches in the image, without the harness",
    }
}

/// The metrics and bases of one session's rows, but for a dearest call that only ever repeats the
/// mean. Rows that measured nothing get one `None`, as a column for their statuses.
pub fn metrics<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Vec<Option<(&'a Metric, Basis)>> {
    let points = order::group(rows, |row| &row.name);
    let measured = points.iter().flat_map(|(_, rows)| {
        let measured = rows.iter().filter_map(|&row| row.measurement.as_ref());
        measured.filter(|measured| !row::repeats_mean(measured, rows.iter().copied()))
    });
    let mut metrics = order::distinct(measured.map(|found| (&found.metric, found.basis)));
    metrics.sort_by_key(|&(metric, _)| metric);
    if metrics.is_empty() { vec![None] } else { metrics.into_iter().map(Some).collect() }
}

fn session(row: &Row) -> [&str; 3] {
    [&row.target, &row.build, &row.runner]
}

/// The runner is named only where a target has several.
fn title([target, build, runner]: [&str; 3], sessions: &[[&str; 3]]) -> String {
    match sessions.iter().any(|other| other[0] == target && other[2] != runner) {
        true => format!("{} ({runner})", text::target(target, build)),
        false => text::target(target, build),
    }
}

fn session_columns(title: &str, rows: &[&Row], names: &[&PointName]) -> Vec<Column> {
    let at: HashMap<_, _> = order::group(rows, |row| &row.name).into_iter().collect();
    let columns = metrics(rows.iter().copied()).into_iter().enumerate().map(|(index, metric)| {
        let cells = names.iter().map(|name| {
            let rows = at.get(name).map_or(&[][..], Vec::as_slice);
            let found = rows.iter().find_map(|row| {
                let measured = row.measurement.as_ref().filter(|_| !row.status.is_failure())?;
                (Some((&measured.metric, measured.basis)) == metric).then_some((row, measured))
            });
            match (found, rows.first()) {
                (Some((row, measured)), _) => {
                    let is_main = std::ptr::eq(**row, *rows[0]);
                    let spread = if is_main { text::spread(measured) } else { String::new() };
                    let mark = if row.status == Status::Noisy { "~" } else { "" };
                    (format!("{mark}{}", text::figure(measured)), spread)
                }
                (None, Some(row)) if index == 0 && !is_measured(row.status) => {
                    (row.status.to_string(), String::new())
                }
                (None, _) => Default::default(),
            }
        });
        let (metric, basis) = metric
            .map_or((String::new(), ""), |(metric, basis)| (metric.to_string(), basis.as_str()));
        Column::new(&[title, &metric, basis], Align::Right, line_up(cells.collect()))
    });
    columns.collect()
}

fn is_measured(status: Status) -> bool {
    matches!(status, Status::Ok | Status::Noisy)
}

/// Joins values and their spreads so that the values end in one column.
fn line_up(cells: Vec<(String, String)>) -> impl Iterator<Item = String> {
    let widest = cells.iter().map(|(_, spread)| spread.width()).max().unwrap_or(0);
    cells.into_iter().map(move |(value, spread)| match widest {
        0 => value,
        _ => format!("{value} {spread:<widest$}"),
    })
}

fn legend(rows: &[Row]) -> Vec<String> {
    let measured = || rows.iter().filter_map(|row| row.measurement.as_ref());
    let bases = order::distinct(measured().map(|measured| measured.basis));
    let mut lines: Vec<_> =
        bases.iter().map(|&basis| format!("{basis}: {}", meaning(basis))).collect();
    if measured().any(|measured| text::silicon(measured).is_some()) {
        lines.push(SILICON_RANGE.to_owned());
    }
    let unvalidated = rows.iter().filter(|row| {
        let is_modelled = row.measurement.as_ref().is_some_and(|it| it.basis == Basis::Modelled);
        is_modelled && row.model_validated == Some(false)
    });
    let targets = order::distinct(unvalidated.map(|row| row.target.as_str())).join(", ");
    if !targets.is_empty() {
        lines.push(format!(
            "{targets}: the model is not validated against silicon, so its error is unknown"
        ));
    }
    if measured().any(|measured| measured.rerun_low < measured.rerun_high) {
        lines.push("±: how far a rerun on that machine is expected to land".to_owned());
    }
    if rows.iter().any(|row| row.status == Status::Noisy) {
        lines.push("~: noisy, since a rerun may differ by more than 5%".to_owned());
    }
    lines
}
