//! Version 1, which is only read. It is in postcard's encoding, where a field is known by its
//! place: nothing here may ever change, nor may the types that it shares with version 2.
//!
//! Times are in milliseconds, and labels are their hashes.

use std::num::NonZeroU64;

use serde::Deserialize;

use super::v2::{Activity, Generations, Outcomes, Params};
use super::v2_live::Stage;

type Label = NonZeroU64;
/// The features of [`feature_names`], in pieces.
pub(super) type Row = [[f32; 13]; 9];

pub(super) const KEYS: [&str; 8] = [
    "identical",
    "user",
    "user_name",
    "user_family",
    "user_limit",
    "user_size",
    "limit_queue",
    "group",
];

/// What version 2 calls the 117 features.
pub(super) fn feature_names() -> Vec<String> {
    let own = "anchor request request_over_anchor procs gpus kilobytes_per_proc hour weekday";
    let parts: [(&[&str], &str); 4] = [
        (&["short_votes", "long_votes"], "p10 p30 p50 p70 p90 mean weight censored"),
        (&["nearest"], "runtime likeness age"),
        (
            &KEYS,
            "last last_but_one fast_mean slow_mean plain_mean spread count since_end last_ending",
        ),
        (&KEYS[..3], "waiting running mean_age least_age work_per_job since_submit"),
    ];
    let mut all: Vec<String> = own.split(' ').map(String::from).collect();
    for (prefixes, names) in parts {
        for prefix in prefixes {
            all.extend(names.split(' ').map(|name| format!("{prefix}.{name}")));
        }
    }
    all
}

#[derive(Deserialize)]
pub(super) struct Model {
    pub(super) predictor: Predictor,
    pub(super) ledger: Vec<(String, Tracked)>,
    pub(super) clock: Clock,
    pub(super) submissions: u64,
    pub(super) time_zone: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Predictor {
    pub(super) params: Params,
    pub(super) history: Generations<Label, Summary>,
    pub(super) neighbours: Generations<Option<Label>, Vec<Past>>,
    pub(super) active: Generations<u64, Active>,
    pub(super) window: Vec<Vec<Example>>,
    pub(super) refit: Option<Refit>,
    pub(super) margin: f32,
    pub(super) deadlines: Vec<(i64, u64)>,
    /// How many jobs reached each bin and how many ended in it, for each class, in two halves.
    pub(super) life_table: [[[(f32, f32); 24]; 2]; 4],
    pub(super) finished: u64,
    _last_task: u64,
}

#[derive(Deserialize)]
pub(super) struct Summary {
    pub(super) outcomes: Option<Outcomes>,
    pub(super) activity: Activity,
}

#[derive(Deserialize)]
pub(super) struct Past {
    pub(super) request: f32,
    pub(super) procs: u32,
    pub(super) executable: u32,
    pub(super) family: u32,
    pub(super) rest: u32,
    pub(super) submitted: i64,
    pub(super) runtime: f32,
    pub(super) censored: bool,
}

#[derive(Deserialize)]
pub(super) struct Active {
    pub(super) keys: [Option<Label>; 8],
    pub(super) started: Option<i64>,
    pub(super) outlook: Option<Outlook>,
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "the mean is read past")]
pub(super) struct Outlook {
    pub(super) features: Row,
    pub(super) mean: f32,
    pub(super) median: f32,
    pub(super) upper: f32,
}

#[derive(Deserialize)]
pub(super) struct Example {
    pub(super) features: Row,
    pub(super) runtime: f32,
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "the trees are read past")]
pub(super) struct Refit {
    pub(super) heads: [Head; 3],
    pub(super) finished: u64,
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "the trees are read past")]
pub(super) struct Head {
    /// Its numeric columns, its categorical ones and their groupings: always 117, 0 and 0.
    pub(super) shape: [u64; 3],
    pub(super) trees: Vec<Tree>,
    pub(super) start: f64,
    pub(super) log_link: bool,
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "the trees are read past")]
pub(super) struct Tree {
    pub(super) splits: Vec<(u64, f32)>,
    pub(super) leaves: Vec<f32>,
}

#[derive(Deserialize)]
pub(super) struct Tracked {
    pub(super) submission: Submission,
    pub(super) stage: Stage,
    pub(super) reported: i64,
    #[allow(dead_code, reason = "it has a place in the file, and no use since")]
    pub(super) since: i64,
}

#[derive(Deserialize)]
pub(super) struct Submission {
    pub(super) id: u64,
    pub(super) time: i64,
    pub(super) local_time: i64,
    pub(super) procs: u32,
    pub(super) gpus: u32,
    pub(super) requested_time: Option<i64>,
    pub(super) kilobytes_per_proc: Option<f32>,
    pub(super) user: Option<Label>,
    pub(super) group: Option<Label>,
    pub(super) executable: Option<Label>,
    pub(super) family: Option<Label>,
    pub(super) queue: Option<Label>,
    pub(super) qos: Option<Label>,
    pub(super) origin: Option<Label>,
}

#[derive(Deserialize)]
pub(super) struct Clock {
    pub(super) now: i64,
    pub(super) lead: i64,
    pub(super) far_behind: u8,
}
