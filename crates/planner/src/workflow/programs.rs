//! A workflow's tasks, by what they run.

use std::collections::BTreeMap;

use predict_core::jobs::Label;
use predict_core::workflow::Workflow;

pub(super) struct Program<'a> {
    pub(super) name: &'a str,
    pub(super) label: Label,
    /// The places of its tasks, in order.
    pub(super) tasks: Vec<usize>,
    /// The attributes that are a positive number for all of them.
    pub(super) numbers: Vec<Column>,
}

/// The logarithm of one attribute, for each of a program's tasks.
#[derive(Clone, Debug)]
pub(super) struct Column {
    pub(super) name: Label,
    pub(super) logs: Vec<f64>,
    pub(super) mean: f64,
}

pub(super) fn column(columns: &[Column], name: Label) -> Option<&Column> {
    columns.iter().find(|column| column.name == name)
}

pub(super) fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0_u32), |(sum, count), value| (sum + value, count + 1));
    sum / f64::from(count.max(1))
}

impl Program<'_> {
    /// The median of the processors that its tasks state.
    pub(super) fn usual_procs(&self, workflow: &Workflow) -> Option<u32> {
        let stated = self.tasks.iter().filter_map(|&task| workflow.tasks()[task].stated_procs());
        let mut stated = Vec::from_iter(stated);
        stated.sort_unstable();
        stated.get(stated.len() / 2).copied()
    }
}

/// Each task's processors. Records often state them only once a task has started, so one that does
/// not is taken to be like the others of its program: in this run, or else in an `earlier` one.
pub(super) fn widths(
    workflow: &Workflow,
    programs: &[Program<'_>],
    earlier: impl Fn(Label) -> Option<u32>,
) -> Vec<u32> {
    let mut widths = vec![1; workflow.tasks().len()];
    for program in programs {
        let usual = program.usual_procs(workflow).or_else(|| earlier(program.label));
        for &task in &program.tasks {
            widths[task] = workflow.tasks()[task].stated_procs().or(usual).unwrap_or(1);
        }
    }
    widths
}

/// In the order in which they can first run.
pub(super) fn programs(workflow: &Workflow) -> Vec<Program<'_>> {
    let (mut programs, mut places) = (Vec::new(), BTreeMap::new());
    for task in workflow.in_order() {
        let name = workflow.tasks()[task].program();
        let label = Label::new(name);
        let place = *places.entry(label).or_insert_with(|| {
            programs.push(Program { name, label, tasks: Vec::new(), numbers: Vec::new() });
            programs.len() - 1
        });
        programs[place].tasks.push(task);
    }
    for Program { tasks, numbers, .. } in &mut programs {
        tasks.sort_unstable();
        let request = |task: usize| workflow.tasks()[task].request();
        numbers.extend(request(tasks[0]).attributes().filter_map(|(name, _)| {
            let number =
                |&task: &usize| request(task).attribute(name)?.number().filter(|&n| n > 0.0);
            let logs: Vec<f64> =
                tasks.iter().map(|task| number(task).map(f64::ln)).collect::<Option<_>>()?;
            Some(Column { name, mean: mean(logs.iter().copied()), logs })
        }));
    }
    programs
}
