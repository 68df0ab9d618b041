//! Saved predictors and boosters, which must be safe to use if they load.

#![no_main]

use predict_core::jobs::{JobId, Seconds, Status, Submission};
use runtime_ml::boost::BoostedTrees;
use runtime_ml::live::Live;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(trees) = serde_json::from_slice::<BoostedTrees>(bytes) {
        trees.importance();
        let _ = trees.predict_row(&[0.5, f32::NAN], &[None]);
    }
    // The length and the checksum are mended, or nothing would get past them.
    let Some(end) = bytes.len().checked_sub(4).filter(|&end| end >= 20) else { return };
    let mut file = bytes[..end].to_vec();
    file[12..20].copy_from_slice(&(bytes.len() as u64).to_le_bytes());
    file.extend(crc32fast::hash(&file).to_le_bytes());
    let Ok(mut live) = Live::from_bytes(&file) else { return };
    for (id, time) in [("1", 1_700_000_500), ("2", 1_700_400_000), ("new", 1_800_000_000)] {
        let time = Seconds::new(time);
        let job = Submission::new(JobId(0), time, 4).with_user("ada").with_attribute("size", 3.0);
        let _ = live.submit(id, job.with_request(Seconds::HOUR));
        let _ = (live.wait(id, time), live.start(id, time), live.revise(id, time + Seconds::DAY));
        let _ = live.finish(id, time + Seconds::MINUTE, Status::Completed, None);
    }
    live.refresh_oldest(10);
    live.to_bytes();
    live.into_predictor();
});
