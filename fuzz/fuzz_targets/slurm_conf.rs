//! Slurm's configuration, with its host lists.

#![no_main]

use std::io::{Cursor, Read};

use trace_formats::site::SlurmConfig;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The parts are slurm.conf, the associations, the QOS, and whatever is included.
    let mut parts = bytes.split(|&byte| byte == b'~');
    let [conf, associations, qos, included] = [(); 4].map(|()| parts.next().unwrap_or_default());
    let mut include = |_: &str| Ok(Box::new(Cursor::new(included.to_vec())) as Box<dyn Read>);
    let mut config = SlurmConfig::default();
    if config.add_conf("slurm.conf", conf, &mut include).is_ok() {
        let _ = config.add_associations("associations", associations);
        let _ = config.add_qos("qos", qos);
        config.down_nodes();
        let _ = config.finish();
    }
});
