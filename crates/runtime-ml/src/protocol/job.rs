//! A job as a line describes it.

use predict_core::jobs::{
    ArrayTask, Attribute, Dependency, Label, Resource, Seconds, Submission, time_limit,
};
use serde_json::Value;

use super::fields::{self, Fields};
use super::refusal::{Refusal, Result};
use super::reply::Name;
use crate::live::Live;

/// `job`, with what the fields say in place of what it had.
pub(super) fn describe(job: Submission, fields: &Fields, live: &Live) -> Result<Submission> {
    let job = with_size(with_names(job, fields)?, fields)?;
    with_attributes(with_conditions(job, fields, live)?, fields)
}

fn with_names(mut job: Submission, fields: &Fields) -> Result<Submission> {
    let text = |field| Ok::<_, Refusal>(fields.name(field)?.filter(|name| !name.text().is_empty()));
    let label = |field| Ok::<_, Refusal>(text(field)?.map(|name| Label::new(&*name.text())));
    job.user = label("user")?.or(job.user);
    job.qos = label("qos")?.or(job.qos);
    job.group = label("account")?.or(label("group")?).or(job.group);
    job.queue = label("partition")?.or(label("queue")?).or(job.queue);
    if let Some(name) = text("name")? {
        job = job.with_name(&name.text());
    }
    if let Some(cluster) = label("cluster")? {
        job = job.with_cluster(cluster);
    }
    let array = text("array")?.map(|array| match array {
        Name::Number(number) => number,
        Name::Text(text) => text.parse().unwrap_or_else(|_| Label::new(text).get()),
    });
    // Slurm gives 0 as the array of a job that is in none.
    Ok(match (array.filter(|&array| array > 0), fields.count("array_index")?) {
        (Some(array), index) => job.with_array(ArrayTask::new(array, index.unwrap_or(0))),
        (None, _) => job,
    })
}

fn with_size(mut job: Submission, fields: &Fields) -> Result<Submission> {
    if let Some(request) = fields.seconds("requested_time")? {
        job.requested_time = time_limit(request);
    }
    for (name, amount) in fields.entries("resources", Live::MAX_RESOURCES)? {
        let resource = match name.split_once(':') {
            Some((name, kind)) => Resource::named(name).of_type(kind),
            None => Resource::named(name),
        };
        let least = u64::from(resource == Resource::CPUS);
        let number = fields::whole(amount).filter(|&number| number >= least);
        let expected = || Refusal::value("each of resources", "a whole number", amount);
        job = job.with_amount(resource, number.ok_or_else(expected)?);
    }
    let procs = |value| u32::try_from(fields::whole(value)?).ok().filter(|&procs| procs > 0);
    job.procs = fields.read("procs", "a whole number from 1", procs)?.unwrap_or(job.procs);
    if let Some(nodes) = fields.count("nodes")? {
        job = job.with_nodes(nodes);
    }
    if let Some(gpus) = fields.count("gpus")? {
        job = job.with_amount(Resource::GPUS, gpus.into());
    }
    if let Some(kilobytes) = fields.read("requested_memory", "in kilobytes", Value::as_f64)? {
        // Logs have it to this precision, and their jobs must look the same.
        job = job.with_kilobytes_per_proc((kilobytes as f32).into());
    }
    let is_exclusive = fields.flag("exclusive")?.unwrap_or(job.is_exclusive());
    Ok(job.with_exclusive(is_exclusive))
}

/// Sets what must happen before it may start.
fn with_conditions(mut job: Submission, fields: &Fields, live: &Live) -> Result<Submission> {
    let was_held = job.eligible == Some(Seconds::NEVER);
    job.eligible = match (fields.flag("held")?, fields.seconds("eligible")?) {
        (Some(true), _) => Some(Seconds::NEVER),
        // A hook may send a begin time with every update, which is no release.
        (None, _) if was_held => Some(Seconds::NEVER),
        (_, Some(time)) => Some(time).filter(|&time| time > job.time),
        (Some(false), None) if was_held => Some(job.time),
        _ => job.eligible,
    };
    let Some(others) = fields.list("dependencies", Live::MAX_DEPENDENCIES)? else { return Ok(job) };
    others.iter().try_fold(job.without_dependencies(), |job, other| {
        let expected = || Refusal::value("each of dependencies", "an id", other);
        // One that is not known has ended, and holds up nothing.
        Ok(match live.job_id(&fields::name(other).ok_or_else(expected)?.text()) {
            Some(other) if other != job.id => job.with_dependency(Dependency::after_end(other)),
            _ => job,
        })
    })
}

fn with_attributes(mut job: Submission, fields: &Fields) -> Result<Submission> {
    for (name, value) in fields.entries("attributes", Live::MAX_ATTRIBUTES)? {
        let attribute = match value {
            // A missing number removes an attribute.
            Value::Null => Attribute::Number(f64::NAN),
            Value::String(text) if text.is_empty() => Attribute::Number(f64::NAN),
            Value::Number(number) => Attribute::Number(number.as_f64().unwrap_or(f64::NAN)),
            Value::String(text) => text.as_str().into(),
            Value::Bool(flag) => flag.to_string().as_str().into(),
            _ => return Err(Refusal::value("each of attributes", "a number or a string", value)),
        };
        job = job.with_attribute(name, attribute);
    }
    if job.attributes().len() > Live::MAX_ATTRIBUTES {
        return Err(Refusal::TooMany { field: "attributes", most: Live::MAX_ATTRIBUTES });
    }
    Ok(job)
}
