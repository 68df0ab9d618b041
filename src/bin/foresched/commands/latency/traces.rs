//! Reading spans from files and folders, and telling what became of them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use bayes_net::spans::{Census, Known, Spans, TraceModel};
use serde::Serialize;

use crate::context::{Context, input_name, note};
use crate::progress::Bar;
use crate::units::count;

/// A folder's files are read if one of their extensions is among these, as in `a.json.gz`.
const EXTENSIONS: [&str; 6] = ["json", "jsonl", "ndjson", "pb", "binpb", "otlp"];

pub(super) fn read_spans(paths: &[PathBuf], context: &mut Context) -> Result<Spans> {
    let mut spans = Spans::new();
    for path in files(paths)? {
        let bar = Bar::for_bytes(format!("reading {}", input_name(&path).escape_debug()));
        context.read(&path, |input| {
            anyhow::Ok(spans.append(trace_formats::spans::read(bar.watch(input))?)?)
        })?;
    }
    Ok(spans)
}

/// The model of the spans in `paths`. What was set aside is noted on standard error.
pub(super) fn fit(paths: &[PathBuf], known: &Known, context: &mut Context) -> Result<TraceModel> {
    let name = match paths {
        [only] => input_name(only),
        _ => format!("{} and {} more", input_name(&paths[0]), paths.len() - 1),
    };
    let spans = read_spans(paths, context)?;
    let model = TraceModel::fit_knowing(&spans, known).with_context(|| name.clone())?;
    for Irregular { reason, spans, set_aside, example_trace } in
        Reading::of(model.census()).irregular
    {
        let (fate, spans) = (if set_aside { "set aside" } else { "kept" }, count(spans));
        note(format_args!("{name}: {spans} {fate}: {reason}, as in trace {example_trace}"));
    }
    Ok(model)
}

/// `paths` with each folder replaced by the files of spans in and below it, in order of name.
pub(super) fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if path == Path::new("-") || !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let mut found =
            span_files(path).with_context(|| format!("cannot read {}", path.display()))?;
        if found.is_empty() {
            bail!("{} has no .{} files", path.display(), EXTENSIONS.join(", ."));
        }
        found.sort();
        files.append(&mut found);
    }
    Ok(files)
}

fn span_files(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let (mut found, mut pending) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().to_lowercase();
            let is_spans = name.split('.').skip(1).any(|extension| EXTENSIONS.contains(&extension));
            // A link to a folder is not followed, as it could lead in a circle.
            match (name.starts_with('.'), entry.file_type()?.is_dir()) {
                (false, true) => pending.push(entry.path()),
                (false, false) if is_spans && entry.path().is_file() => found.push(entry.path()),
                _ => {}
            }
        }
    }
    Ok(found)
}

/// What became of the spans that were read.
#[derive(Debug, Serialize)]
pub(super) struct Reading {
    pub(super) spans: usize,
    pub(super) requests: usize,
    pub(super) set_aside: usize,
    pub(super) irregular: Vec<Irregular>,
}

#[derive(Debug, Serialize)]
pub(super) struct Irregular {
    reason: String,
    spans: usize,
    set_aside: bool,
    example_trace: String,
}

impl Reading {
    pub(super) fn of(census: &Census) -> Self {
        let irregular = census.irregular.iter().map(|(reason, count)| Irregular {
            reason: reason.to_string(),
            spans: count.spans,
            set_aside: reason.sets_aside(),
            example_trace: format!("{:016x}", count.example),
        });
        let (spans, requests, set_aside) = (census.spans, census.requests, census.set_aside());
        Self { spans, requests, set_aside, irregular: irregular.collect() }
    }
}
