use alloc::vec;
use alloc::vec::Vec;
use core::mem;

use super::{Error, Task};

/// Tasks that wait for one another in any way but a cycle. A task's *place* is its index in
/// [`tasks`](Self::tasks).
#[derive(Clone, Debug, PartialEq)]
pub struct Workflow {
    tasks: Vec<Task>,
    by_id: Vec<u32>,
    parents: Lists,
    children: Lists,
    order: Vec<u32>,
}

/// A list of places for each task, end to end.
#[derive(Clone, Debug, PartialEq)]
struct Lists {
    starts: Vec<u32>,
    places: Vec<u32>,
}

impl Lists {
    /// Each list keeps the order of `pairs`, which are an owner and a member.
    fn new(tasks: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let mut starts = vec![0; tasks + 1];
        pairs.clone().for_each(|(owner, _)| starts[owner as usize + 1] += 1);
        (0..tasks).for_each(|task| starts[task + 1] += starts[task]);
        let (mut places, mut next) = (vec![0; starts[tasks] as usize], starts.clone());
        for (owner, member) in pairs {
            places[next[owner as usize] as usize] = member;
            next[owner as usize] += 1;
        }
        Self { starts, places }
    }

    #[inline]
    fn of(&self, task: usize) -> impl ExactSizeIterator<Item = usize> + '_ {
        let list = &self.places[self.starts[task] as usize..self.starts[task + 1] as usize];
        list.iter().map(|&place| place as usize)
    }
}

impl Workflow {
    /// The most tasks in one workflow.
    pub const MAX_TASKS: usize = 1_000_000;
    /// The most links from a task to a parent in one workflow.
    pub const MAX_LINKS: usize = 10_000_000;

    /// Joins `tasks`, which may come in any order.
    ///
    /// # Errors
    /// No task or too many, a repeated id, an unknown parent, a cycle, or a task with no processors.
    pub fn new(mut tasks: Vec<Task>) -> Result<Self, Error> {
        Self::check_size(tasks.len(), tasks.iter().map(|task| task.parents.len()).sum())?;
        if let Some(task) = tasks.iter().find(|task| task.request().procs == 0) {
            return Err(Error::NoProcs(task.id().into()));
        }
        let mut by_id = Vec::from_iter(0..tasks.len() as u32);
        by_id.sort_by_key(|&place| tasks[place as usize].id());
        let id = |place: u32| tasks[place as usize].id();
        if let Some(pair) = by_id.windows(2).find(|pair| id(pair[0]) == id(pair[1])) {
            return Err(Error::DuplicateTask(id(pair[0]).into()));
        }

        let mut links = Vec::new();
        for child in 0..tasks.len() {
            for parent in mem::take(&mut tasks[child].parents) {
                let Some(found) = find(&tasks, &by_id, &parent) else {
                    return Err(Error::UnknownParent { task: tasks[child].id().into(), parent });
                };
                links.push((child as u32, found as u32));
            }
        }
        links.sort_unstable();
        links.dedup();
        let parents = Lists::new(tasks.len(), links.iter().copied());
        let children =
            Lists::new(tasks.len(), links.iter().map(|&(child, parent)| (parent, child)));
        let mut workflow = Self { tasks, by_id, parents, children, order: Vec::new() };
        workflow.order = workflow.sorted()?;
        Ok(workflow)
    }

    /// Whether a workflow may be this large, for a reader to ask before it makes the tasks.
    ///
    /// # Errors
    /// No task, or a count past its limit.
    pub fn check_size(tasks: usize, links: usize) -> Result<(), Error> {
        if tasks == 0 {
            Err(Error::NoTasks)
        } else if tasks > Self::MAX_TASKS {
            Err(Error::TooLarge { limit: Self::MAX_TASKS, unit: "tasks" })
        } else if links > Self::MAX_LINKS {
            Err(Error::TooLarge { limit: Self::MAX_LINKS, unit: "links between tasks" })
        } else {
            Ok(())
        }
    }

    /// The tasks, in the order in which they were given.
    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    /// The place of the task with this id.
    pub fn place(&self, id: &str) -> Option<usize> {
        find(&self.tasks, &self.by_id, id)
    }

    /// The places of the tasks that the one at `place` waits for.
    ///
    /// # Panics
    /// If no task has that place.
    #[inline]
    pub fn parents(&self, place: usize) -> impl ExactSizeIterator<Item = usize> + '_ {
        self.parents.of(place)
    }

    /// The places of the tasks that wait for the one at `place`.
    ///
    /// # Panics
    /// If no task has that place.
    #[inline]
    pub fn children(&self, place: usize) -> impl ExactSizeIterator<Item = usize> + '_ {
        self.children.of(place)
    }

    /// Every place, with each task after its parents.
    pub fn in_order(&self) -> impl DoubleEndedIterator<Item = usize> + '_ {
        self.order.iter().map(|&place| place as usize)
    }

    fn sorted(&self) -> Result<Vec<u32>, Error> {
        let count = self.tasks.len();
        let mut missing = Vec::from_iter((0..count).map(|task| self.parents(task).len()));
        let mut order =
            Vec::from_iter((0..count as u32).filter(|&task| missing[task as usize] == 0));
        let mut done = 0;
        while let Some(&task) = order.get(done) {
            done += 1;
            for child in self.children(task as usize) {
                missing[child] -= 1;
                order.extend((missing[child] == 0).then_some(child as u32));
            }
        }
        let Some(mut task) = missing.iter().position(|&parents| parents > 0) else {
            return Ok(order);
        };
        // A task that is left may only wait for a cycle, so go upwards until one comes round again.
        let upwards = |task| self.parents(task).find(|&parent| missing[parent] > 0).unwrap_or(task);
        let mut is_seen = vec![false; count];
        while !mem::replace(&mut is_seen[task], true) {
            task = upwards(task);
        }
        let [task, parent] = [task, upwards(task)].map(|place| self.tasks[place].id().into());
        Err(Error::Cycle { task, parent })
    }
}

fn find(tasks: &[Task], by_id: &[u32], id: &str) -> Option<usize> {
    let found = by_id.binary_search_by_key(&id, |&place| tasks[place as usize].id()).ok()?;
    Some(by_id[found] as usize)
}
