//! The saved form of what a waiting or running job asks for.

use predict_core::jobs::{
    ArrayTask, Constraints, Dependency, Features, JobId, Label, Resource, Resources, Seconds,
    Submission,
};

use crate::stored::Stored;
use crate::wire::v2_live;

pub(super) fn save_submission(job: &Submission) -> v2_live::Submission {
    let mut saved = v2_live::Submission {
        id: job.id.0,
        time: job.time.as_millis(),
        local_time: job.local_time.as_millis(),
        eligible: job.eligible.map(Seconds::as_millis),
        requested_time: job.requested_time.map(Seconds::as_millis),
        procs: job.procs,
        nodes: job.nodes(),
        user: job.user.save(),
        group: job.group.save(),
        executable: job.executable.save(),
        family: job.family.save(),
        queue: job.queue.save(),
        qos: job.qos.save(),
        origin: job.origin.save(),
        cluster: job.cluster().save(),
        array: job.array().map(|task| (task.array, task.index)),
        exclusive: job.is_exclusive(),
        dependencies: job.dependencies().iter().map(|on| (on.job.0, on.needs_success)).collect(),
        constraints: job.is_constrained().then(|| save_constraints(job.constraints())),
        ..v2_live::Submission::default()
    };
    for (resource, amount) in job.resources().iter() {
        match resource {
            Resource::CPUS => {}
            Resource::MEMORY => saved.memory = amount,
            Resource::GPUS => saved.gpus = amount,
            _ => saved.resources.push((
                resource.name().hash_value(),
                resource.type_name().save(),
                amount,
            )),
        }
    }
    for (name, value) in job.attributes() {
        let name = name.hash_value();
        saved.numbers.extend(value.number().map(|number| (name, number)));
        saved.categories.extend(value.category().save().map(|category| (name, category)));
    }
    saved
}

pub(super) fn load_submission(saved: v2_live::Submission) -> Submission {
    let label = Option::<Label>::load;
    let mut resources = Resources::cpus(saved.procs)
        .on_nodes(saved.nodes.unwrap_or(0))
        .with(Resource::MEMORY, saved.memory)
        .with(Resource::GPUS, saved.gpus);
    for (name, type_name, amount) in saved.resources {
        resources.set(Resource::from_labels(Label::from_hash(name), label(type_name)), amount);
    }
    let time = Seconds::from_millis(saved.time);
    let mut job = Submission::new(JobId(saved.id), time, saved.procs).with_resources(resources);
    job.local_time = Seconds::from_millis(saved.local_time);
    job.eligible = saved.eligible.map(Seconds::from_millis);
    job.requested_time = saved.requested_time.map(Seconds::from_millis);
    (job.user, job.group) = (label(saved.user), label(saved.group));
    (job.executable, job.family) = (label(saved.executable), label(saved.family));
    (job.queue, job.qos, job.origin) = (label(saved.queue), label(saved.qos), label(saved.origin));
    if let Some(cluster) = label(saved.cluster) {
        job = job.with_cluster(cluster);
    }
    if let Some((array, index)) = saved.array {
        job = job.with_array(ArrayTask::new(array, index));
    }
    for (other, needs_success) in saved.dependencies {
        let after = if needs_success { Dependency::after_success } else { Dependency::after_end };
        job = job.with_dependency(after(JobId(other)));
    }
    for (name, number) in saved.numbers {
        job = job.with_attribute(Label::from_hash(name), number);
    }
    for (name, category) in saved.categories {
        job = job.with_attribute(Label::from_hash(name), Label::from_hash(category));
    }
    if let Some(constraints) = saved.constraints {
        job = job.with_constraints(load_constraints(constraints));
    }
    job.with_exclusive(saved.exclusive)
}

fn save_constraints(own: &Constraints) -> v2_live::Constraints {
    let amount =
        |&(it, amount): &(Resource, u64)| (it.name().save(), it.type_name().save(), amount);
    v2_live::Constraints {
        any_features: own.features.any_of().iter().map(Stored::save).collect(),
        one_feature: own.features.one_of().iter().map(Stored::save).collect(),
        named_nodes: own.named_nodes.clone(),
        excluded_nodes: own.excluded_nodes.clone(),
        other_partitions: own.other_partitions.save(),
        licences: own.licences.iter().map(|(name, count)| (name.save(), *count)).collect(),
        reservation: own.reservation.save(),
        array_limit: own.array_limit,
        cpus_per_task: own.cpus_per_task,
        may_spread: own.may_spread,
        on_each_node: own.on_each_node.iter().map(amount).collect(),
        memory_per_cpu: own.memory_per_cpu,
        takes_all_memory: own.takes_all_memory,
        starts_with: own.starts_with,
    }
}

fn load_constraints(saved: v2_live::Constraints) -> Constraints {
    let amount = |(name, kind, amount)| {
        (Resource::from_labels(Label::from_hash(name), Stored::load(kind)), amount)
    };
    let mut own = Constraints::default();
    own.features =
        Features::from_lists(Stored::load(saved.any_features), Stored::load(saved.one_feature));
    (own.named_nodes, own.excluded_nodes) = (saved.named_nodes, saved.excluded_nodes);
    own.other_partitions = Stored::load(saved.other_partitions);
    own.licences =
        saved.licences.into_iter().map(|(name, count)| (Label::from_hash(name), count)).collect();
    own.reservation = Stored::load(saved.reservation);
    (own.array_limit, own.cpus_per_task) = (saved.array_limit, saved.cpus_per_task);
    own.on_each_node = saved.on_each_node.into_iter().map(amount).collect();
    (own.memory_per_cpu, own.takes_all_memory) = (saved.memory_per_cpu, saved.takes_all_memory);
    (own.may_spread, own.starts_with) = (saved.may_spread, saved.starts_with);
    own
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::live::Live;

    #[test]
    fn a_waiting_job_is_saved_with_all_that_it_carries() {
        let mut constraints = Constraints::default();
        constraints.features = "[intel|amd]&ib".parse().unwrap();
        (constraints.named_nodes, constraints.excluded_nodes) = ("c1".into(), "c[2-4]".into());
        constraints.other_partitions = vec!["long".into()];
        constraints.licences = vec![("solver".into(), 2)];
        constraints.reservation = Some("course".into());
        (constraints.array_limit, constraints.cpus_per_task) = (Some(5), Some(4));
        constraints.on_each_node = vec![(Resource::gpu("a100"), 1)];
        (constraints.memory_per_cpu, constraints.starts_with) = (Some(1 << 29), Some(3));
        (constraints.may_spread, constraints.takes_all_memory) = (true, true);
        let mut job = Submission::new(JobId(1), Seconds::HOUR, 12)
            .with_constraints(constraints)
            .with_user("ada")
            .with_name("fit_7")
            .with_request(Seconds::DAY)
            .with_eligible(Seconds::HOUR * 2)
            .with_nodes(3)
            .with_amount(Resource::MEMORY, 7 << 30)
            .with_amount(Resource::GPUS, 6)
            .with_amount(Resource::gpu("a100"), 3)
            .with_amount(Resource::named("licence"), 1)
            .with_exclusive(true)
            .with_dependency(Dependency::after_success(JobId(9)))
            .with_cluster("north")
            .with_array(ArrayTask::new(90, 4))
            .with_attribute("cells", 1.5e6)
            .with_attribute("solver", "multigrid");
        [job.group, job.queue, job.qos, job.origin] = ["g", "q", "s", "o"].map(|n| Some(n.into()));
        let mut live = Live::default();
        live.submit("7", job.clone()).unwrap();
        let loaded = Live::from_bytes(&live.to_bytes()).unwrap();
        assert_eq!(loaded.ledger.get("7").unwrap().submission, job);
    }
}
