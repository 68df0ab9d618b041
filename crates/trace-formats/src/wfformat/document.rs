//! The parts of the JSON that are read.

use std::fmt;
use std::io::Read;
use std::marker::PhantomData;

use predict_core::workflow::Workflow;
use serde::Deserialize;
use serde::de::{self, Deserializer, SeqAccess, Visitor};
use serde_json::Value;

use super::{MAX_BYTES, Problem};
use crate::Error;
use crate::text::read_text;

#[derive(Deserialize)]
struct Document {
    workflow: Parts,
}

#[derive(Deserialize)]
pub(super) struct Parts {
    pub(super) specification: Specification,
    pub(super) execution: Option<Execution>,
}

#[derive(Deserialize)]
pub(super) struct Specification {
    #[serde(deserialize_with = "tasks")]
    pub(super) tasks: Vec<Specified>,
    pub(super) files: Option<Vec<File>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Specified {
    pub(super) id: String,
    pub(super) name: Option<String>,
    pub(super) parents: Option<Vec<String>>,
    pub(super) children: Option<Vec<String>>,
    pub(super) input_files: Option<Vec<String>>,
    pub(super) output_files: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct File {
    pub(super) id: String,
    pub(super) size_in_bytes: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Execution {
    pub(super) executed_at: Option<Value>,
    pub(super) makespan_in_seconds: Option<f64>,
    pub(super) machines: Option<Vec<Machine>>,
    #[serde(default, deserialize_with = "tasks")]
    pub(super) tasks: Vec<Executed>,
}

#[derive(Deserialize)]
pub(super) struct Machine {
    pub(super) cpu: Option<Cpu>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Cpu {
    pub(super) core_count: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Executed {
    pub(super) id: String,
    pub(super) executed_at: Option<Value>,
    pub(super) runtime_in_seconds: Option<f64>,
    pub(super) core_count: Option<f64>,
}

pub(super) fn parse(input: impl Read) -> Result<Parts, Error> {
    let document: Document =
        serde_json::from_str(&read_text(input, MAX_BYTES)?).map_err(|error| {
            let fault =
                if error.is_eof() { "the file is cut short".into() } else { error.to_string() };
            Problem::Json(fault.chars().take(200).collect())
        })?;
    Ok(document.workflow)
}

/// A list that is refused as soon as it is longer than a workflow may be.
fn tasks<'de, D: Deserializer<'de>, T: Deserialize<'de>>(list: D) -> Result<Vec<T>, D::Error> {
    struct Tasks<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Tasks<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list of tasks")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<T>, A::Error> {
            let mut tasks = Vec::new();
            while let Some(task) = list.next_element()? {
                tasks.push(task);
                Workflow::check_size(tasks.len(), 0).map_err(de::Error::custom)?;
            }
            Ok(tasks)
        }
    }

    list.deserialize_seq(Tasks(PhantomData))
}

impl Specified {
    /// Its name, without what engines add to tell one program's tasks apart.
    pub(super) fn program(&self) -> &str {
        let name = self.name.as_deref().filter(|name| !name.is_empty()).unwrap_or(&self.id);
        // Nextflow's `FASTQC (sample 1)`.
        if let Some((process, _)) = name.split_once(" (").filter(|_| name.ends_with(')')) {
            return process;
        }
        // Pegasus's `mProject_ID0000003`, and `blastall_00000002` from WfCommons' generator.
        let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let generated = stem.strip_suffix('_').filter(|_| name.len() - stem.len() >= 6);
        let Some(name) = stem.strip_suffix("_ID").or(generated) else { return name };
        // Pegasus may put the program before a job's own name, which starts with it: `map_map_chr7`.
        let is_repeated = |&(at, _): &(usize, &str)| {
            let rest = name[at + 1..].strip_prefix(&name[..at]);
            at > 0 && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
        };
        name.match_indices('_').take(8).find(is_repeated).map_or(name, |(at, _)| &name[..at])
    }
}
