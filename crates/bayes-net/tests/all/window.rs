use std::time::Duration;

use bayes_net::kert::{KertLearner, Rebuild, Schedule, SlidingWindow};
use bayes_net::{Error, Workflow};

use crate::support::{EDIAMOND, both_kinds, edited, linked, slice};

fn schedule() -> Schedule {
    Schedule::new(Duration::from_secs(10), 12, 3).unwrap()
}

#[test]
fn each_model_is_exactly_that_of_the_last_k_intervals() {
    assert_eq!(
        (schedule().construction_interval().as_secs(), schedule().window().as_secs()),
        (120, 360)
    );
    let workflow: Workflow = EDIAMOND.parse().unwrap();
    let table =
        edited(&linked(&workflow, 100, 1), |at, row| row[0] = if at == 5 { 1e15 } else { row[0] });
    for learner in both_kinds() {
        let mut window =
            SlidingWindow::new(learner, workflow.clone(), table.names(), schedule()).unwrap();
        for (at, row) in table.rows().enumerate() {
            let rebuild =
                window.push(Duration::from_secs(1_700_000_007 + 10 * at as u64), &row).unwrap();
            assert_eq!(rebuild == Rebuild::Done, at > 0 && at % 12 == 0);
            if rebuild == Rebuild::Done {
                let recent = slice(&table, table.names(), at.saturating_sub(36)..at);
                assert_eq!(window.model(), Some(&learner.fit(&workflow, &recent).unwrap()));
            }
            assert!(window.rows().len() <= 48);
        }
    }
}

#[test]
fn bad_rows_change_nothing_and_silence_drops_the_model() {
    let mut window =
        SlidingWindow::new(KertLearner::continuous(), "A".parse().unwrap(), ["A"], schedule())
            .unwrap();
    for (seconds, time) in [(0, 1.0), (50, 2.0), (20, 4.0), (130, 3.0)] {
        window.push(Duration::from_secs(seconds), &[time]).unwrap();
    }
    assert!(window.push(Duration::from_secs(119), &[1.0]).is_err());
    assert!(window.push(Duration::from_secs(9000), &[f64::INFINITY]).is_err());
    assert!(window.model().is_some() && window.rows().len() == 4);
    assert!(matches!(
        window.advance(Duration::MAX),
        Ok(Rebuild::Failed(Error::TooFewRows { found: 0, .. }))
    ));
    assert!(window.model().is_none());
    assert!(
        Schedule::new(Duration::from_secs(1), 0, 3).is_err()
            && Schedule::new(Duration::MAX, 1, 3).is_err()
    );
}
