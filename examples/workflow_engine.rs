//! A workflow engine's own loop, which asks for the finish as its tasks end.
//!
//! The engine is made up: it runs a nightly pipeline on 8 processors, and takes 20 s to launch a
//! task. After four usual nights comes one with more samples, on which alignment is slow.

#![allow(clippy::print_stdout, reason = "the table is this program's result")]

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::error::Error;

use foresched::planner::workflow::{Finish, History};
use foresched::predict::jobs::{Label, Seconds};
use foresched::predict::workflow::{Run, Task, Workflow};

const PROCS: u32 = 8;
const LAUNCH: Seconds = Seconds::new(20);

fn pipeline(samples: u32) -> Result<Workflow, Box<dyn Error>> {
    let mut tasks = vec![Task::new("index", "index")];
    for sample in 0..samples {
        tasks.push(Task::new(format!("align {sample}"), "align").after(["index"]));
        tasks.push(Task::new(format!("call {sample}"), "call").after([format!("align {sample}")]));
    }
    tasks.push(Task::new("report", "report").after((0..samples).map(|it| format!("call {it}"))));
    Ok(Workflow::new(tasks)?)
}

/// How long a task turns out to take. The forecast never sees this.
fn runtime(task: &Task, night: u64) -> Seconds {
    let usual = match task.program() {
        "align" if night == 4 => 900,
        "align" => 600,
        "call" => 200,
        _ => 90,
    };
    Seconds::new(usual * (80 + Label::new(task.id()).and(night).get() % 41) as i64 / 100)
}

/// Runs `workflow`, tells the run of each start and end, and calls `on_end` after each end.
fn engine(
    workflow: &Workflow,
    night: u64,
    mut on_end: impl FnMut(&Run, Seconds) -> Result<(), Box<dyn Error>>,
) -> Result<Run, Box<dyn Error>> {
    let (tasks, mut now) = (workflow.tasks(), Seconds::ZERO);
    let mut run = Run::new(workflow.clone()).starting_at(now).on_procs(PROCS);
    let mut missing = Vec::from_iter((0..tasks.len()).map(|task| workflow.parents(task).len()));
    let mut ready = VecDeque::from_iter((0..tasks.len()).filter(|&task| missing[task] == 0));
    let (mut events, mut free) = (BinaryHeap::new(), PROCS);
    loop {
        while let Some(task) = ready.pop_front_if(|_| free > 0) {
            free -= 1;
            events.push(Reverse((now + LAUNCH, task)));
        }
        let Some(Reverse((time, task))) = events.pop() else { return Ok(run) };
        now = time;
        if !run.progress()[task].is_running() {
            run.start_task(tasks[task].id(), now)?;
            events.push(Reverse((now + runtime(&tasks[task], night), task)));
            continue;
        }
        run.end_task(tasks[task].id(), now)?;
        on_end(&run, now)?;
        free += 1;
        for child in workflow.children(task) {
            missing[child] -= 1;
            ready.extend((missing[child] == 0).then_some(child));
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut history = History::default();
    for (night, samples) in (0..).zip([20, 28, 16, 24]) {
        history.learn(&engine(&pipeline(samples)?, night, |_, _| Ok(()))?)?;
    }

    let (deadline, mut ended) = (Seconds::new(90 * 60), 0);
    let minutes = |time: Seconds| time.as_f64() / 60.0;
    println!("minute  ended  likely  90% by  within 90 min");
    engine(&pipeline(40)?, 4, |run, now| {
        ended += 1;
        match history.finish(run, now)? {
            Finish::Forecast(finish) if ended % 8 == 1 => println!(
                "{:6.0} {ended:6} {:7.0} {:7.0} {:13.0}%",
                minutes(now),
                minutes(finish.median()),
                minutes(finish.upper()),
                100.0 * finish.chance_by(deadline)
            ),
            Finish::Forecast(_) => {}
            Finish::Unknown(unknown) => println!("no forecast: {:?}", unknown.lack),
            Finish::Ended(end) => println!("It ended at minute {:.0}.", minutes(end)),
        }
        Ok(())
    })?;
    Ok(())
}
