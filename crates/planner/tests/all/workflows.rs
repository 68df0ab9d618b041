//! Forecasts of a workflow's finish, against a made-up engine whose overhead is known.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use planner::Error;
use planner::workflow::{Finish, FinishForecast, History, Lack};
use predict_core::jobs::{Forecast, Label, RuntimePredictor, Seconds, Submission};
use predict_core::workflow::{Run, Task, TaskProgress, Workflow};

/// `split`, then `width` of `work` beside one `index`, then `merge`.
fn fan(width: usize) -> Vec<Task> {
    let work = (0..width).map(|task| format!("w{task}"));
    let mut tasks = vec![Task::new("split", "split"), Task::new("index", "index").after(["split"])];
    tasks.extend(work.clone().map(|id| Task::new(id, "work").after(["split"])));
    tasks.push(Task::new("merge", "merge").after(work).after(["index"]));
    tasks
}

fn planned(tasks: Vec<Task>) -> Run {
    Run::new(Workflow::new(tasks).unwrap()).starting_at(Seconds::ZERO).on_procs(8)
}

#[derive(Clone, Copy)]
struct Engine {
    /// What all runtimes are multiplied by.
    slowness: f64,
    delay: f64,
    gap: f64,
    seed: u64,
}

const USUAL: Engine = Engine { slowness: 1.0, delay: 30.0, gap: 0.0, seed: 0 };

fn uniform(seed: u64, what: u64) -> f64 {
    (Label::from_number(seed).and(what).get() >> 11) as f64 / (1_u64 << 53) as f64
}

impl Engine {
    fn run(self, tasks: Vec<Task>) -> Run {
        let mut run = planned(tasks);
        let workflow = run.workflow().clone();
        let mut missing =
            Vec::from_iter((0..workflow.tasks().len()).map(|it| workflow.parents(it).len()));
        let (mut ready, mut ends) = (std::collections::VecDeque::from([0]), BinaryHeap::new());
        let (mut now, mut dispatched) = (Seconds::ZERO, Seconds::ZERO);
        let seconds = |seconds| Seconds::from_f64(seconds).unwrap();
        loop {
            while let Some(place) = ready.pop_front_if(|_| ends.len() < 8) {
                let task: &Task = &workflow.tasks()[place];
                let size = task.request().attribute("size").and_then(|size| size.number());
                let usual = if task.program() == "work" { size.unwrap_or(100.0) } else { 10.0 };
                let runtime =
                    seconds(usual * self.slowness * (0.8 + 0.4 * uniform(self.seed, place as u64)));
                dispatched = dispatched.max(now) + seconds(self.gap);
                let start = dispatched + seconds(self.delay);
                run.record(task.id(), TaskProgress { start: Some(start), runtime: Some(runtime) })
                    .unwrap();
                ends.push(Reverse((start + runtime, place)));
            }
            let Some(Reverse((end, place))) = ends.pop() else { return run };
            now = end;
            for child in workflow.children(place) {
                missing[child] -= 1;
                ready.extend((missing[child] == 0).then_some(child));
            }
        }
    }

    fn history(self, widths: &[usize]) -> History {
        let mut history = History::default();
        for (seed, &width) in (100..).zip(widths) {
            history.learn(&Self { seed, ..self }.run(fan(width))).unwrap();
        }
        history
    }
}

/// The run as most records have it: with a makespan and runtimes, and no starts.
fn without_starts(run: &Run) -> Run {
    let mut bare = run.clone();
    for (task, progress) in run.workflow().tasks().iter().zip(run.progress()) {
        bare.record(task.id(), TaskProgress { start: None, ..*progress }).unwrap();
    }
    bare.with_makespan(run.makespan().unwrap_or_default())
}

#[track_caller]
fn forecast(finish: Result<Finish, Error>) -> FinishForecast {
    finish.unwrap().forecast().unwrap().clone()
}

#[track_caller]
fn assert_near(found: Seconds, run: &Run, tolerance: f64) {
    let ratio = found.as_f64() / run.makespan().unwrap().as_f64();
    assert!((ratio - 1.0).abs() < tolerance, "{ratio}");
}

fn halfway(run: &Run) -> Seconds {
    Seconds::from_millis(run.makespan().unwrap().as_millis() / 2)
}

#[test]
fn starts_show_where_the_overhead_lies_so_small_runs_tell_of_a_large_one() {
    for engine in [USUAL, Engine { delay: 0.0, gap: 40.0, ..USUAL }, Engine { delay: 0.0, ..USUAL }]
    {
        let large = engine.run(fan(400));
        assert_near(
            forecast(engine.history(&[20, 30, 40]).finish(&large, Seconds::ZERO)).median(),
            &large,
            0.1,
        );
    }
}

#[test]
fn a_makespan_alone_gives_the_overhead() {
    let (engine, mut history) = (Engine { delay: 300.0, ..USUAL }, History::default());
    (1..4).for_each(|seed| {
        history.learn(&without_starts(&Engine { seed, ..engine }.run(fan(40)))).unwrap()
    });
    let run = engine.run(fan(48));
    let found = forecast(history.finish(&run, Seconds::ZERO));
    assert_near(found.median(), &run, 0.1);
    assert!(found.between_tasks > 0.8 * found.median().as_f64());
}

#[test]
fn runs_that_are_slow_as_a_whole_keep_the_range_wide_and_true() {
    let engine = |seed| Engine { slowness: 0.5 + 1.5 * uniform(seed, u64::MAX), seed, ..USUAL };
    let (mut history, mut covered) = (History::default(), 0);
    (0..20).for_each(|seed| history.learn(&engine(seed).run(fan(100))).unwrap());
    let found = forecast(history.finish(&planned(fan(100)), Seconds::ZERO));
    for seed in 20..220 {
        covered += u32::from(engine(seed).run(fan(100)).makespan().unwrap() <= found.upper());
    }
    assert!((160..=196).contains(&covered), "{covered} of 200");
    assert!(found.upper().as_f64() > 1.7 * found.lower().as_f64());
    assert!((found.chance_by(found.upper()) - 0.9).abs() < 0.01);
}

#[test]
fn the_range_narrows_as_like_runs_gather() {
    let width = |widths: &[usize]| {
        let found = forecast(USUAL.history(widths).finish(&planned(fan(40)), Seconds::ZERO));
        found.upper().as_f64() / found.median().as_f64()
    };
    let (unlike, one, many) = (width(&[2]), width(&[40]), width(&[40; 20]));
    assert!(unlike > one && one > 1.2 && many < 1.1, "{unlike} {one} {many}");
}

#[test]
fn a_run_that_turns_out_otherwise_moves_its_forecast() {
    let history = USUAL.history(&[80, 80, 80]);
    for engine in [
        Engine { slowness: 3.0, ..USUAL },
        Engine { delay: 400.0, ..USUAL },
        Engine { slowness: 0.3, delay: 0.0, ..USUAL },
    ] {
        let run = engine.run(fan(80));
        assert_near(forecast(history.finish(&run, halfway(&run))).median(), &run, 0.1);
    }
}

#[test]
fn tasks_that_ended_at_unknown_times_count_too() {
    let whole = Engine { slowness: 2.0, ..USUAL }.run(fan(80));
    let mut run = planned(fan(80));
    for (task, progress) in
        whole.workflow().tasks().iter().zip(whole.progress_at(halfway(&whole)).unwrap())
    {
        run.record(task.id(), TaskProgress { start: None, ..progress }).unwrap();
    }
    assert_near(
        forecast(USUAL.history(&[80, 80]).finish(&run, halfway(&whole))).median(),
        &whole,
        0.15,
    );
}

#[test]
fn a_task_that_has_outlived_all_before_it_still_has_time_left() {
    let mut run = planned(fan(4));
    run.start_task("split", Seconds::new(30)).unwrap();
    let found = forecast(USUAL.history(&[4, 4]).finish(&run, Seconds::HOUR));
    assert!(
        found.likely.tasks[0].end > Seconds::HOUR
            && found.lower() > Seconds::HOUR + Seconds::MINUTE
    );
}

#[test]
fn nothing_that_happens_later_moves_a_forecast() {
    let (history, run) = (USUAL.history(&[20, 40]), USUAL.run(fan(30)));
    for now in [0, 35, 200, 500].map(Seconds::new) {
        let (mut other, mut cut) = (run.clone().with_makespan(Seconds::DAY), planned(fan(30)));
        for (task, &progress) in run.workflow().tasks().iter().zip(run.progress()) {
            let start = progress.start.map(|start| if start > now { start * 3 } else { start });
            let has_ended = progress.end() <= Some(now);
            let runtime =
                progress.runtime.map(|runtime| if has_ended { runtime } else { runtime * 9 });
            other.record(task.id(), TaskProgress { start, runtime }).unwrap();
            let (start, runtime) =
                (start.filter(|&start| start <= now), runtime.filter(|_| has_ended));
            cut.record(task.id(), TaskProgress { start, runtime }).unwrap();
        }
        let [whole, other, cut] =
            [&run, &other, &cut].map(|run| forecast(history.finish(run, now)));
        assert!(whole == other && whole == cut, "at {now}");
    }
}

#[test]
fn runtimes_grow_with_an_attribute_that_explains_them() {
    let sized =
        |size: f64| Vec::from_iter(fan(16).into_iter().map(|it| it.with_attribute("size", size)));
    let mut history = History::default();
    [50.0, 100.0, 200.0]
        .into_iter()
        .for_each(|size| history.learn(&USUAL.run(sized(size))).unwrap());
    let run = USUAL.run(sized(1_000.0));
    assert_near(forecast(history.finish(&run, Seconds::ZERO)).median(), &run, 0.15);
}

#[test]
fn the_critical_path_passes_through_one_task_of_a_fan_out() {
    let found = forecast(USUAL.history(&[6, 6, 6]).finish(&planned(fan(6)), Seconds::ZERO));
    let programs = Vec::from_iter(found.programs.iter().map(|it| (&*it.name, it.critical)));
    assert_eq!(programs, [("split", 1.0), ("index", 0.0), ("work", 1.0), ("merge", 1.0)]);
    let work = &found.critical[2..8];
    assert!(work.iter().sum::<f64>() == 1.0 && work.iter().all(|&chance| chance < 0.6), "{work:?}");
    assert_eq!(found.likely.tasks.last().unwrap().end, found.median());
}

#[test]
fn a_what_if_changes_only_what_it_names() {
    let (history, run) = (USUAL.history(&[64, 64]), planned(fan(63)));
    let question = history.ask(&run, Seconds::ZERO);
    let median =
        |question: planner::workflow::Question<'_>| forecast(question.finish()).median().as_f64();
    let usual = median(question.clone());
    assert_eq!(median(question.clone().with_procs(8.try_into().unwrap())), usual);
    // Eight rounds of 130 s become one, or rounds of 80 s, beside 80 s for the first and last tasks.
    let (wide, fast) = (
        question.clone().with_procs(64.try_into().unwrap()),
        question.clone().with_scale("work", 0.5),
    );
    assert!(
        (median(wide) / usual - 0.2).abs() < 0.03 && (median(fast) / usual - 0.65).abs() < 0.04
    );

    assert!(matches!(
        question.clone().with_scale("wok", 0.5).finish(),
        Err(Error::UnknownProgram(_))
    ));
    assert!(matches!(question.with_scale("work", f64::NAN).finish(), Err(Error::Scale { .. })));
    let wide = planned(vec![Task::new("w", "work").with_procs(4)]);
    let refused = history.ask(&wide, Seconds::ZERO).with_procs(2.try_into().unwrap()).finish();
    assert!(matches!(refused, Err(Error::TaskTooWide { needs: 4, .. })));
}

#[test]
fn what_was_never_seen_is_said_with_the_bound_that_holds() {
    struct Hour;
    impl RuntimePredictor for Hour {
        fn forecast(&self, _: &Submission) -> Option<Forecast> {
            Forecast::point(3_600.0)
        }
    }
    let unknown = |history: &History, run: &Run| match history.finish(run, Seconds::ZERO).unwrap() {
        Finish::Unknown(unknown) => (unknown.lack, unknown.not_before),
        other => panic!("{other:?}"),
    };
    let (history, known) = (USUAL.history(&[16, 16]), planned(fan(16)));
    assert_eq!(unknown(&History::default(), &known), (Lack::History, Seconds::ZERO));

    let run = planned([fan(16), vec![Task::new("new", "plot").after(["merge"])]].concat());
    let (lack, not_before) = unknown(&history, &run);
    assert_eq!(lack, Lack::Programs(vec!["plot".into()]));
    assert!((250..450).contains(&not_before.whole()), "{not_before}");
    let told = forecast(history.ask(&run, Seconds::ZERO).with_predictor(&Hour).finish());
    assert!((3_900..4_200).contains(&told.median().whole()));

    let mut bare = History::default();
    bare.learn(&without_starts(&USUAL.run(fan(16))).with_makespan(Seconds::ZERO)).unwrap();
    assert_eq!(unknown(&bare, &known).0, Lack::Overhead);
    assert!(bare.learn(&known).is_err() && bare.len() == 1);
}

#[test]
fn a_first_run_is_forecast_once_each_of_its_programs_has_ended_a_task() {
    let mut tasks = fan(200);
    tasks.pop();
    let (run, history) = (USUAL.run(tasks), History::default());
    assert_near(forecast(history.finish(&run, Seconds::new(600))).median(), &run, 0.1);
    assert_eq!(history.finish(&run, Seconds::DAY).unwrap(), Finish::Ended(run.makespan().unwrap()));
}

#[test]
fn a_machine_that_is_stated_too_small_does_not_stretch_the_forecast() {
    let (run, mut history) = (Engine { delay: 0.0, ..USUAL }.run(fan(64)), History::default());
    history.learn(&without_starts(&run).on_procs(1)).unwrap();
    assert_near(
        forecast(history.finish(&run.clone().on_procs(1), Seconds::ZERO)).median(),
        &run,
        0.1,
    );
}

#[test]
fn a_task_that_states_no_processors_is_as_wide_as_its_program_was() {
    let tasks = |procs: Option<u32>| {
        let task = |id: u32| Task::new(id.to_string(), "work");
        Vec::from_iter((0..8).map(|id| procs.map_or(task(id), |procs| task(id).with_procs(procs))))
    };
    let (mut earlier, mut history) = (planned(tasks(Some(8))), History::default());
    for id in 0..8 {
        earlier.start_task(&id.to_string(), Seconds::new(100 * id)).unwrap();
        earlier.end_task(&id.to_string(), Seconds::new(100 * id + 100)).unwrap();
    }
    history.learn(&earlier).unwrap();
    let median = |procs| forecast(history.finish(&planned(tasks(procs)), Seconds::ZERO)).median();
    assert_near(median(None), &earlier, 0.05);
    assert!(median(Some(1)) < Seconds::new(110));
}

#[test]
fn a_run_with_no_stated_start_does_not_borrow_one_from_the_future() {
    let (history, mut run) = (USUAL.history(&[4]), Run::new(Workflow::new(fan(4)).unwrap()));
    let before = history.finish(&run, Seconds::ZERO).unwrap();
    run.start_task("split", Seconds::HOUR).unwrap();
    assert_eq!(history.finish(&run, Seconds::ZERO).unwrap(), before);
}
